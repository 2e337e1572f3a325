from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from accounts.models import Team
from audit.recording import COMMAND_LINE
from core import commands
from core.errors import NotFound, Refusal, listing
from core.text import quote
from integrations.errors import IntegrationError
from notifications import channels, delivery
from notifications.channels import Channel


def _chosen(name: str | None) -> list[Channel]:
    try:
        known = channels.load()
    except IntegrationError as error:
        raise Refusal("invalid", str(error)) from None
    if not known:
        raise Refusal(
            "not_set_up", "There are no channels. Set SECONDER_NOTIFY_URLS or SECONDER_NOTIFY_FILE."
        )
    if chosen := [channel for channel in known if name in (None, channel.name)]:
        return chosen
    raise NotFound(
        f"There is no channel {quote(name or '')}. Channels: {listing(one.name for one in known)}."
    )


def _describe(channel: Channel) -> str:
    service = delivery.service_of(channel).service_name
    if unknown := [team for team in channel.teams if not Team.objects.filter(name__iexact=team).exists()]:
        raise IntegrationError(f"It names teams that do not exist: {listing(unknown)}.")
    whom = ", ".join([*channel.teams, *channel.people]) or "every team"
    return f"{service}, for {whom}: {listing(channel.events)}"


def _test(channel: Channel) -> str:
    delivery.send_test(channel, actor=COMMAND_LINE)
    return "sent"


class Command(commands.Command):
    help = "Check and list the notification channels, or send them a test."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("what", choices=["list", "test"])
        parser.add_argument("channel", nargs="?", help="Default: all of them.")

    def handle(self, *args: Any, **options: Any) -> None:
        attempt = _test if options["what"] == "test" else _describe
        failed = []
        for channel in _chosen(options["channel"]):
            try:
                self.say(f"{channel.name}: {attempt(channel)}")
            except IntegrationError as error:
                self.say(f"{channel.name}: FAILED. {error}")
                failed.append(channel.name)
        if not settings.SECONDER_URL:
            self.say("Set SECONDER_URL, or the links will lead to this machine's loopback address.")
        if failed:
            raise Refusal("channel_failed", f"These channels failed: {listing(failed)}.")
