"""One message to one channel, through Apprise."""

import re
from urllib.parse import unquote

from apprise import Apprise, AppriseAsset, NotifyBase, NotifyFormat
from apprise.conversion import text_to_markdown

from approvals.notifications import pauses
from approvals.notifications.channels import Channel
from approvals.notifications.messages import Message
from core.text import shorten, storable
from integrations import variables
from integrations.errors import IntegrationError
from masking import mask_secrets

TIMEOUT_S = 30
MAX_ERROR = 300
# Without an image address, no reader's client is made to fetch Apprise's logo from a third party.
_ASSET = AppriseAsset(
    app_id="Seconder", app_desc="Seconder", app_url="", image_url_mask="", image_url_logo=""
)
# Chat services each have their own way to call everyone: @channel, <!here>, <users/all>, <at>. These have none.
_MENTIONLESS = {"JSON", "XML", "Form", "E-Mail", "ntfy", "Pager Duty"}
_MENTION = re.compile(r"((?<![^\W_])@|<)(?=\S)")


class Undelivered(IntegrationError):
    def __init__(self, message: str, *, pause_s: int) -> None:
        super().__init__(message)
        self.pause_s = pause_s  # that the channel asked for, or 0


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
    with pauses.listening() as asked:
        result = Apprise(service, asset=_ASSET).notify(
            title=message.title, body=body, body_format=markup, notify_type=message.tone, timeout=TIMEOUT_S
        )
    if not result:
        said = " ".join(dict.fromkeys(entry.message for entry in result.logs())) or "It was not accepted."
        raise Undelivered(
            shorten(_without_address(storable(said), channel), MAX_ERROR), pause_s=max(asked, default=0)
        )


def _body(service: NotifyBase, message: Message) -> tuple[str, NotifyFormat]:
    lines = message.lines
    if str(service.service_name) not in _MENTIONLESS:
        lines = [_MENTION.sub("\\1\u200b", line) for line in lines]
    if service.resolve_format(NotifyFormat.TEXT) == NotifyFormat.MARKDOWN:
        # Left to Apprise, the link would be escaped with the rest, and be a link no more.
        paragraphs = [f"[Open in Seconder](<{message.link}>)", *map(text_to_markdown, lines)]
        return "\n\n".join(paragraphs), NotifyFormat.MARKDOWN
    # Declared as text, it is escaped by Apprise for a service that reads HTML or Slack's markup.
    return "\n".join([message.link, *lines]), NotifyFormat.TEXT


def _without_address(text: str, channel: Channel) -> str:
    """Any part of a channel's URL after its scheme may be the secret: an ntfy topic is."""
    parts = re.findall(r"[\w.-]{4,}", unquote(_url(channel).partition("://")[2]))
    for part in sorted(parts, key=len, reverse=True):
        text = re.sub(rf"(?<!\w){re.escape(part)}(?!\w)", "…", text, flags=re.IGNORECASE)
    return mask_secrets(text)
