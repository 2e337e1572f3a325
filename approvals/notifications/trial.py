"""A test message. The audit log keeps that a channel took one."""

from approvals.notifications import delivery, messages
from approvals.notifications.channels import Channel
from audit.recording import audited, record
from core.web import live

EVENT = "notification.tested"


def send(channel: Channel, *, actor: str) -> None:
    delivery.deliver(channel, messages.trial())
    with audited():
        record(EVENT, actor=actor, target=channel.name)
        live.announce("setup")
