"""One message to one channel, through Apprise."""

import re
from urllib.parse import unquote

from apprise import Apprise, AppriseAsset, NotifyBase, NotifyFormat
from apprise.conversion import text_to_markdown
from django.conf import settings

from audit.recording import audited, record
from core.text import shorten, storable
from core.web import live
from integrations import variables
from integrations.errors import IntegrationError
from masking import mask_secrets
from notifications.channels import Channel
from notifications.models import TESTED
from notifications.subjects import Message

DEFAULT_ADDRESS = "http://127.0.0.1:8000"
TIMEOUT_S = 30
MAX_ERROR = 300
# Without an image address, no reader's client is made to fetch Apprise's logo from a third party.
_ASSET = AppriseAsset(
    app_id="Seconder", app_desc="Seconder", app_url="", image_url_mask="", image_url_logo=""
)
# Chat services each have their own way to call everyone: @channel, <!here>, <users/all>, <at>. These have none.
_MENTIONLESS = {"JSON", "XML", "Form", "E-Mail", "ntfy", "Pager Duty"}
_MENTION = re.compile(r"((?<![^\W_])@|<)(?=\S)")


class RateLimited(IntegrationError):
    """The channel answered 429."""


def _url(channel: Channel) -> str:
    return variables.fill({"url": channel.url})["url"]


def service_of(channel: Channel) -> NotifyBase:
    """Sends nothing."""
    service = Apprise.instantiate(_url(channel), asset=_ASSET)
    if service is None:
        raise IntegrationError("Apprise does not understand this channel's URL. Check its scheme and parts.")
    return service


def deliver(channel: Channel, message: Message) -> None:
    service = service_of(channel)
    body, markup = _body(service, message)
    result = Apprise(service, asset=_ASSET).notify(
        title=message.title, body=body, body_format=markup, notify_type=message.tone, timeout=TIMEOUT_S
    )
    if not result:
        said = " ".join(dict.fromkeys(entry.message for entry in result.logs())) or "It was not accepted."
        # Apprise gives a response's status only in its log lines, and its headers not at all.
        error = RateLimited if "error=429" in said else IntegrationError
        raise error(shorten(_without_address(storable(said), channel), MAX_ERROR))


def send_test(channel: Channel, *, actor: str) -> None:
    deliver(channel, Message("Test from Seconder", "/", ["Nothing needs doing."]))
    with audited():
        record(TESTED, actor=actor, target=channel.name)
        live.announce("setup")


def _body(service: NotifyBase, message: Message) -> tuple[str, NotifyFormat]:
    """The links come before anyone's words."""
    address, lines = settings.SECONDER_URL or DEFAULT_ADDRESS, message.lines
    if str(service.service_name) not in _MENTIONLESS:
        lines = [_MENTION.sub("\\1\u200b", line) for line in lines]
    if service.resolve_format(NotifyFormat.TEXT) == NotifyFormat.MARKDOWN:
        # Left to Apprise, the link would be escaped with the rest, and be a link no more.
        links = [("Open in Seconder", message.path), *message.more]
        paragraphs = [
            *(f"[{label}](<{address}{path}>)" for label, path in links),
            *map(text_to_markdown, lines),
        ]
        return "\n\n".join(paragraphs), NotifyFormat.MARKDOWN
    # Declared as text, it is escaped by Apprise for a service that reads HTML or Slack's markup.
    more = (f"{label}: {address}{path}" for label, path in message.more)
    return "\n".join([f"{address}{message.path}", *more, *lines]), NotifyFormat.TEXT


def _without_address(text: str, channel: Channel) -> str:
    """Any part of a channel's URL after its scheme may be the secret: an ntfy topic is."""
    parts = re.findall(r"[\w.-]{4,}", unquote(_url(channel).partition("://")[2]))
    for part in sorted(parts, key=len, reverse=True):
        text = re.sub(rf"(?<!\w){re.escape(part)}(?!\w)", "…", text, flags=re.IGNORECASE)
    return mask_secrets(text)
