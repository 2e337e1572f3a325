"""One message to one channel, through Apprise."""

import re

from apprise import Apprise, AppriseAsset, NotifyBase, NotifyFormat

from approvals.notifications.channels import Channel
from approvals.notifications.messages import Message
from audit.masking import mask_secrets
from core.text import shorten, storable
from integrations import variables
from integrations.errors import IntegrationError

TIMEOUT_S = 30
MAX_ERROR = 300
# Without an image address, no reader's client is made to fetch Apprise's logo from a third party.
_ASSET = AppriseAsset(
    app_id="Seconder", app_desc="Seconder", app_url="", image_url_mask="", image_url_logo=""
)
# Chat services each have their own way to call everyone: @channel, <!here>, <users/all>, <at>. These have none.
_MENTIONLESS = {"JSON", "XML", "Form", "E-Mail", "ntfy", "Pager Duty"}
_MENTION = re.compile(r"((?<![^\W_])@|<)(?=\S)")
_ADDRESS = re.compile(r"\S*://\S*")


def service_of(channel: Channel) -> NotifyBase:
    """Sends nothing."""
    service = Apprise.instantiate(variables.fill({"url": channel.url})["url"], asset=_ASSET)
    if service is None:
        raise IntegrationError("Apprise does not understand this channel's URL. Check its scheme and parts.")
    return service


def deliver(channel: Channel, message: Message) -> None:
    service = service_of(channel)
    words = "\n".join(message.lines)
    if str(service.service_name) not in _MENTIONLESS:
        words = _MENTION.sub("\\1\u200b", words)
    # Declared as text, it is escaped by Apprise for a service that reads Markdown, HTML or Slack's markup.
    result = Apprise(service, asset=_ASSET).notify(
        title=message.title,
        body=f"{message.link}\n{words}",
        notify_type=message.tone,
        body_format=NotifyFormat.TEXT,
        timeout=TIMEOUT_S,
    )
    if not result:
        said = " ".join(dict.fromkeys(entry.message for entry in result.logs())) or "It was not accepted."
        said = variables.hide(_ADDRESS.sub("(its address)", said), {"url": channel.url})
        raise IntegrationError(shorten(mask_secrets(storable(said)), MAX_ERROR))
