"""The time that a message asks about, read in the asker's zone."""

import calendar
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta

HOUR, DAY, WEEK = timedelta(hours=1), timedelta(days=1), timedelta(days=7)
NEARBY, RUN_UP = timedelta(minutes=5), timedelta(minutes=15)
_UNITS = {
    "s": timedelta(seconds=1),
    "m": timedelta(minutes=1),
    "h": HOUR,
    "d": DAY,
    "w": WEEK,
    "mo": 30 * DAY,
}
_COUNTS = {"half an ": 0.5, "half ": 0.5, "couple of ": 2, "couple ": 2, "few ": 5, "an ": 1, "a ": 1}
_HOURS = {"morning": (0, 12), "afternoon": (12, 18), "evening": (18, 24), "night": (18, 32)}
_WEEKDAYS = [name.lower() for name in calendar.day_name]
_MONTHS = [name.lower() for name in calendar.month_abbr]

SPAN = rf"(\d{{1,4}} ?|{'|'.join(_COUNTS)})?(mo(?=nth)|[smhdw])(?:ec(?:ond)?|in(?:ute)?|(?:ou)?r|ay|eek|nth)?s?\b"
_MONTH = "|".join(f"{name[:3]}(?:{name[3:]})?".lower() for name in calendar.month_name[1:])
_CLOCK = (
    r"((?:[01]?\d|2[0-3]):[0-5]\d(?::[0-5]\d)?(?: ?[ap]m)?|(?:1[0-2]|0?[1-9]) ?[ap]m|noon|midnight)"
    r"(?: ?(utc|z))?\b"
)
_BOUND = r"(?:\b(since|after|before|until|around|at|from|between|over|during) )?"
_RECENT = re.compile(rf"(?:\b(?:over|during|within|since) )?(?:the )?\b(?:last|past) {SPAN}")
_AGO = re.compile(rf"{_BOUND}\b{SPAN} ago")
_CLOCKS = re.compile(rf"{_BOUND}(?<![\w:]){_CLOCK}(?: ?(?:and|to|until|-|–) ?{_CLOCK})?")
_DAYS = re.compile(
    rf"{_BOUND}\b(?:(?<!the )(?P<which>this|last|next) (?P<unit>week|month)|(?:(?P<day>today|yesterday|tomorrow|tonight"
    rf"|overnight|last(?= night)|this(?= (?:{'|'.join(_HOURS)}))|\d{{4}}-\d\d-\d\d|(?:last )?(?:{'|'.join(_WEEKDAYS)})"
    rf"|(?:this |the )?weekend|\d\d?(?:st|nd|rd|th)? (?:{_MONTH})|(?:{_MONTH}) \d\d?(?:st|nd|rd|th)?)"
    rf"(?: (?P<part>{'|'.join(_HOURS)}))?))\b"
)
_EVENT = re.compile(
    r"(?<! or )\b(since|after|before|around|at|when) (?:th(?:e|at) time(?! (?:it|the|this))"
    r"|(?:the time )?(?:the |this |that )?(?:(?:last |latest )?"
    r"(?P<deploy>deploy|release|restart|rollback)"
    r"|(?:incident|outage|alert|INCIDENT|it|this|that|SERVICE(?= (?:started|broke|went)))"
    r"(?P<began> (?:started|began|broke|opened|fired|went down))?))\b"
)


@dataclass(frozen=True)
class Period:
    since: datetime | None = None
    until: datetime | None = None
    after_change: str = ""  # the kind of change that it starts at, which takes a call to find
    before_change: str = ""  # or that it ends at

    def holds(self, moment: datetime | None) -> bool:
        return bool(moment and self.since and self.until and self.since <= moment < self.until)

    @property
    def preceding(self) -> "Period | None":
        """What "before that" means after this one."""
        if self.after_change:
            return Period(before_change=self.after_change)
        return Period(until=self.since) if self.since else None

    @property
    def arguments(self) -> dict[str, str]:
        ends = {"since": self.since, "until": self.until}
        return {name: end.astimezone(UTC).isoformat(timespec="seconds") for name, end in ends.items() if end}

    def __str__(self) -> str:
        since, until = self.since, self.until
        if self.after_change:
            return f"since the last {self.after_change}"
        if self.before_change:
            return f"{f'{since:%-d %b %H:%M %Z} to' if since else 'before'} the last {self.before_change}"
        if since and until and since.time() == until.time() == time():
            return " to ".join(dict.fromkeys(f"{day:%-d %b}" for day in (since, until - DAY)))
        if since and until:
            end = f"{until:%H:%M %Z}" if since.date() == until.date() else f"{until:%-d %b %H:%M %Z}"
            return f"{since:%-d %b %H:%M} to {end}"
        return f"{'since' if since else 'before'} {since or until:%-d %b %H:%M %Z}"


def length(count: str | None, unit: str) -> timedelta:
    """From the groups of SPAN."""
    return _UNITS[unit] * (_COUNTS.get(count or "a ") or int(count or 1))


def names_a_time(plain: str) -> bool:
    return any(pattern.search(plain) for pattern in (_DAYS, _CLOCKS, _RECENT, _AGO))


def _bounded(bound: str | None, start: datetime, end: datetime) -> Period:
    if bound in ("before", "until"):
        return Period(None, start if bound == "before" else end)
    if bound in ("since", "after") or (bound == "from" and start == end):
        return Period(start if bound == "since" else end)
    return Period(start, end) if start < end else Period(start - NEARBY, end + NEARBY)


def _date(words: str, today: date, ahead: bool) -> date:
    """A weekday or a date without a year is the last that was, or with `ahead` the next."""
    shifts = {
        "yesterday": -1,
        "last": -1,
        "overnight": -1,
        "tomorrow": 1,
        "today": 0,
        "tonight": 0,
        "this": 0,
    }
    if words in shifts:
        return today + shifts[words] * DAY
    if "-" in words:
        return date.fromisoformat(words)
    name, step = words.split()[-1].replace("weekend", "saturday"), DAY if ahead else -DAY
    if name in _WEEKDAYS:
        first = today - DAY if words.startswith("last") else today
        return next(day for n in range(7) if _WEEKDAYS[(day := first + n * step).weekday()] == name)
    month = next(number for number, name in enumerate(_MONTHS) if name and name in words)
    day = date(today.year, month, int(re.sub(r"\D", "", words)))
    return day.replace(year=day.year + step.days) if (day < today if ahead else day > today) else day


def _days(found: re.Match[str], now: datetime, ahead: bool) -> tuple[datetime, datetime]:
    midnight = datetime.combine(now.date(), time(), now.tzinfo)
    if found["unit"]:
        shift = ("last", "this", "next").index(found["which"]) - 1
        if found["unit"] == "week":
            start = midnight - now.weekday() * DAY + shift * WEEK
            return start, start + WEEK
        start = (midnight.replace(day=15) + shift * 30 * DAY).replace(day=1)
        return start, (start + 32 * DAY).replace(day=1)
    start = datetime.combine(_date(found["day"], now.date(), ahead), time(), now.tzinfo)
    part = "night" if found["day"].endswith("night") else found["part"]
    first, last = _HOURS.get(part, (0, 48 if found["day"].endswith("weekend") else 24))
    if found["day"] == "tonight" and now.hour < 6:  # the night that is still going on
        start -= DAY
    return start + first * HOUR, start + last * HOUR


def _from_midnight(clock: str) -> timedelta:
    hours, minutes, seconds, *_ = *map(int, re.findall(r"\d+", clock.replace("noon", "12"))), 0, 0, 0
    if clock.endswith("m"):
        hours = hours % 12 + (12 if clock.endswith("pm") else 0)
    return timedelta(hours=hours, minutes=minutes, seconds=seconds)


def _clocks(found: re.Match[str], latest: datetime) -> Period:
    """The last time that the clock showed this, up to `latest`."""
    bound, first, zone, last, other_zone = found.groups()
    there = latest.astimezone(UTC) if zone or other_zone else latest
    start = datetime.combine(there.date(), time(), there.tzinfo) + _from_midnight(first)
    start -= DAY if start > there else timedelta()
    return _bounded(bound, start, start + (_from_midnight(last or first) - _from_midnight(first)) % DAY)


def _blank(plain: str, found: re.Match[str]) -> str:
    before = re.sub(r"\b(in|on|for|from) $", "", plain[: found.start()])
    return f"{before.rstrip()}{plain[found.end() :]}".strip()


def period_in(
    plain: str, now: datetime, opened: Callable[[], datetime | None], *, ahead: bool = False
) -> tuple[Period | None, str]:
    """The period, and the message without it. `now` is in the asker's zone; `opened` is when the incident at hand was.

    Only one is read. A second stays in the message, whose words are then not all accounted for.
    """
    days, clocks = _DAYS.search(plain), _CLOCKS.search(plain)
    try:
        start, end = _days(days, now, ahead) if days else (now, now)
    except (ValueError, OverflowError):  # no such date
        return None, plain
    if clocks and days:
        return _clocks(clocks, end - timedelta(seconds=1)), _DAYS.sub(" ", _blank(plain, clocks), count=1)
    if clocks:
        incident = None if ahead else opened()
        latest = min(incident + DAY / 2, max(now, incident)) if incident else now + DAY * ahead
        return _clocks(clocks, latest.astimezone(now.tzinfo)), _blank(plain, clocks)
    if days:
        event, rest = _at_an_event(_blank(plain, days), now, lambda: None)
        if event and event.before_change and not days[1] and start <= now < end:
            return replace(event, since=start), rest
        return _bounded(days[1], start, end), _blank(plain, days)
    utc = now.astimezone(UTC)  # an hour stays an hour when the clocks change
    if found := _RECENT.search(plain):
        return Period((utc - length(*found.groups())).astimezone(now.tzinfo)), _blank(plain, found)
    if found := _AGO.search(plain):
        then, margin = (utc - length(found[2], found[3])).astimezone(now.tzinfo), _UNITS[found[3]] / 2
        margin = timedelta() if found[1] in ("since", "before") else max(margin, NEARBY)
        return _bounded(found[1], then - margin, then + margin), _blank(plain, found)
    return _at_an_event(plain, now, opened)


def _at_an_event(
    plain: str, now: datetime, opened: Callable[[], datetime | None]
) -> tuple[Period | None, str]:
    for found in _EVENT.finditer(plain):
        bound, is_start = found[1], found["began"] or "time" in found[0]
        if found["deploy"]:
            kind = found["deploy"].replace("release", "deploy")
            if bound in ("since", "after"):
                return Period(after_change=kind), _blank(plain, found)
            if bound == "before":
                return Period(before_change=kind), _blank(plain, found)
        elif (is_start or bound not in ("at", "when")) and found.start() and (incident := opened()):
            at = incident.astimezone(now.tzinfo)
            near = bound in ("around", "at", "when")
            return Period(at - RUN_UP, at + NEARBY) if near else _bounded(bound, at, at), _blank(plain, found)
    return None, plain
