"""What a report adds to what is known of its alert, in whatever order reports arrive."""

from datetime import datetime, timedelta
from enum import Enum, auto

from django.utils import timezone

from incidents.alerts.models import Alert
from incidents.models import Incident
from integrations.alerts.reports import Report

# A firing's status only advances along this list, so the order of deliveries does not matter.
PROGRESS = [Alert.Status.FIRING.value, Alert.Status.VANISHED.value, Alert.Status.RESOLVED.value]
# A monitor takes a while to see a recovery, and meanwhile repeats itself.
GRACE = timedelta(minutes=15)
CLOCK_SKEW = timedelta(minutes=1)


class News(Enum):
    NONE = auto()  # a repeat, or overtaken by what has arrived since
    CHANGE = auto()
    FIRING = auto()  # a new firing, though it may have ended already
    OUTLASTED = auto()  # the same firing, though its incident was resolved


def news_of(report: Report, last: Alert, incident: Incident | None) -> News:
    status = "firing" if last.is_unheard else last.status  # as its monitor last told it
    progress, known = PROGRESS.index(report.status), PROGRESS.index(status)
    resolved_at = None
    if incident and not incident.is_open and report.status == status == "firing":
        resolved_at = incident.resolved_at or incident.opened_at  # a file may have resolved it, with no time
    if not report.started_at:
        if report.at and last.as_of and (report.at, progress) <= (last.as_of, known):
            is_repeat = report.at == (last.started_at if report.status == "firing" else last.as_of)
            if is_repeat or not _misdated(last.as_of, report.at):
                return News.NONE
        if resolved_at and not report.follow_up:
            return News.OUTLASTED
        return News.FIRING if report.status == "firing" != status else News.CHANGE
    if report.started_at > last.started_at:
        return News.FIRING
    if report.started_at < last.started_at and not _overlaps(report, last):
        is_new = report.started_at != last.previous_start and _misdated(last.started_at, report.started_at)
        return News.FIRING if is_new else News.NONE
    if report.status == "firing" != status and last.as_of and last.as_of > timezone.now() + CLOCK_SKEW:
        return News.FIRING  # by its own date, the ending has not happened yet
    if resolved_at and timezone.now() > resolved_at + GRACE:
        return News.OUTLASTED
    return News.CHANGE if progress > known or last.is_unheard else News.NONE


def _misdated(known: datetime, told: datetime) -> bool:
    """A time that is still to come puts nothing in order, unless both are from a clock that is a little fast."""
    now = timezone.now()
    return known > (now + CLOCK_SKEW if told > now else now)


def _overlaps(report: Report, last: Alert) -> bool:
    """Alertmanager moves a firing's start back when a second Prometheus tells it of an earlier one."""
    assert report.started_at
    is_older_firing = last.previous_start and report.started_at <= last.previous_start
    return bool(report.at and report.at > last.started_at and not is_older_firing)
