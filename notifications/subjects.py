"""What a package needs to notify of its own things: a `Subject`, registered in `seconder/startup.py`, and `queue`."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, ClassVar, Literal

from django.conf import settings
from django.db.models import Model
from django.utils import timezone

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


@dataclass(frozen=True)
class Audience:
    teams: list[str] | None  # None: every team
    restricted_to: list[str] | None = None  # if set, only a channel of one of these teams alone gets details
    if_unheard: str = ""  # if set, it fails with this error when no channel hears it


class Subject(ABC):
    """What one notification is about. A worker makes it just before sending, so a message is never out of date."""

    events: ClassVar[list[str]]  # as a channel's `events` names them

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


registry: dict[str, type[Subject]] = {}  # by the lower-case name of the subject's model


def events() -> list[str]:
    return [event for subject in registry.values() for event in subject.events]


def queue(kind: str, about: Model, *, status: str = "", after_s: float = 0) -> None:
    """In the transaction of its cause. Reads no file and calls nobody, so it cannot fail or delay that."""
    if not (settings.NOTIFY_FILE or settings.NOTIFY_URLS):
        return
    job = Notification(
        kind=kind, subject_type=str(about._meta.model_name), subject_id=about.pk, subject_status=status
    )
    if after_s:  # the sweep publishes it when it is due
        job.due_at = job.check_at = timezone.now() + timedelta(seconds=after_s)
        job.save()
    else:
        work.enqueue(job)
