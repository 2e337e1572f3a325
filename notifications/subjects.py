"""What a package needs to notify of its own things: a `Subject`, registered in `seconder/startup.py`, and `queue`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from django.conf import settings
from django.db.models import Model

from core.jobs import work
from notifications.models import Notification

Tone = Literal["info", "success", "warning", "failure"]


@dataclass(frozen=True)
class Message:
    """Plain text, short enough for a pager."""

    title: str
    path: str  # of the page that it links to
    lines: list[str]
    tone: Tone = "info"
    more: Sequence[tuple[str, str]] = ()  # further links, each a label of ours and a path


@dataclass(frozen=True)
class Audience:
    teams: list[str] | None  # None: every team
    restricted_to: list[str] | None = None  # if set, only a channel of one of these teams alone gets details
    if_unheard: str = ""  # if set, it fails with this error when no channel hears it
    people: Sequence[str] = ()  # whose own channels hear it too
    only_people: bool = False
    insiders: Sequence[str] = ()  # with `restricted_to`, the people whose own channels get details


class Subject(ABC):
    """What one notification is about. A worker makes it just before sending, so a message is never out of date."""

    events: ClassVar[list[str]]  # as a channel's `events` names them
    digest_path: ClassVar[str] = ""  # if set, a storm of these is sent as a digest, which links to this page

    def __init__(self, notification: Notification) -> None:
        self.notification = notification

    @abstractmethod
    def is_obsolete(self) -> bool: ...

    @abstractmethod
    def audience(self) -> Audience: ...

    @abstractmethod
    def message(self, *, in_full: bool) -> Message: ...

    @abstractmethod
    def audit_columns(self) -> dict[str, Any]:
        """What files the audit entry of a failed delivery under this subject."""


registry: dict[str, type[Subject]] = {}  # by its model's lower-case name, or the `subject` given to `queue`


def for_row(notification: Notification) -> Subject:
    return registry[notification.subject_type](notification)


def events() -> list[str]:
    return list(dict.fromkeys(event for subject in registry.values() for event in subject.events))


def has_channels() -> bool:
    return bool(settings.NOTIFY_FILE or settings.NOTIFY_URLS)


def queue(kind: str, about: Model, *, status: str = "", after_s: float = 0, subject: str = "") -> None:
    """In the transaction of its cause. Reads no file and calls nobody, so it cannot fail or delay that."""
    if not has_channels():
        return
    job = Notification(
        kind=kind,
        subject_type=subject or str(about._meta.model_name),
        subject_id=about.pk,
        subject_status=status,
    )
    work.enqueue(job, after_s=after_s)
