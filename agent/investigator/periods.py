"""Times that mean nothing without a day: "between 11:00 and 11:05", "before it started"."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

DAY = timedelta(days=1)
NEARBY = timedelta(minutes=5)
RUN_UP = timedelta(minutes=15)

_CLOCK = r"((?:[01]?\d|2[0-3]):[0-5]\d(?::[0-5]\d)?(?: ?[ap]m)?|(?:1[0-2]|0?[1-9]) ?[ap]m)\b"
_THE_INCIDENT = r"(?:it|that|this|then|(?:the |that |this )?(?:incident|outage|alert|INCIDENT))\b"
_FORMS = {
    "between": rf"\b(?:between|from) {_CLOCK}(?: utc)? ?(?:and|to|until|-|–) ?{_CLOCK}",
    "since": rf"\b(?:since|after|from) {_CLOCK}",
    "until": rf"\b(?:before|until|up to) {_CLOCK}",
    "at": rf"\b(?:at|around|about|near) {_CLOCK}",
    "before": rf"\b(?:before|leading up to) {_THE_INCIDENT}",
    "around": rf"\b(?:around|at) (?:that|the) time\b|\baround {_THE_INCIDENT}|\bwhen it (?:started|began|broke)",
}


@dataclass(frozen=True)
class Period:
    form: str
    clocks: tuple[timedelta, ...]  # from midnight, UTC

    def bounds(self, opened: datetime | None, now: datetime) -> dict[str, str]:
        """A clock time is the one nearest to the incident's opening; with no incident, the last that was."""
        if self.clocks:
            latest = min(opened + DAY / 2, max(now, opened)) if opened else now
            midnight = latest.astimezone(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
            at = latest - (latest - midnight - self.clocks[0]) % DAY
            end = at + (self.clocks[-1] - self.clocks[0]) % DAY
        elif opened:
            at = end = opened
        else:
            return {}
        found = {
            "between": {"since": at, "until": end},
            "since": {"since": at},
            "until": {"until": at},
            "at": {"since": at - NEARBY, "until": at + NEARBY},
            "before": {"until": at},
            "around": {"since": at - RUN_UP, "until": at + NEARBY},
        }
        return {name: time.isoformat() for name, time in found[self.form].items()}


def period_in(plain: str) -> Period | None:
    for form, pattern in _FORMS.items():
        if found := re.search(pattern, plain):
            return Period(form, tuple(map(_from_midnight, found.groups())))
    return None


def _from_midnight(clock: str) -> timedelta:
    hours, minutes, seconds, *_ = *map(int, re.findall(r"\d+", clock)), 0, 0
    if clock.endswith("m"):
        hours = hours % 12 + 12 * clock.endswith("pm")
    return timedelta(hours=hours, minutes=minutes, seconds=seconds)
