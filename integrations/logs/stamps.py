"""Finding and reading the time at the head of a line."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from typing import NamedTuple

HEAD_CHARS = 160  # a time further into the line is part of the message

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = f"(?P<month>(?i:{'|'.join(_MONTHS)}))"
_WEEKDAY = r"(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? )?"
_CLOCK = re.compile(
    r"(?=\d)(?:(?<!\d)(\d\d?):(\d\d?):(\d\d?)(?!\d)"
    r"|(?<=\d\d-\d\d[-_ T])(\d\d)\.(\d\d)\.(\d\d)"
    r"|(?<=\d{6}[ T])(\d\d)(\d\d)(\d\d)(?!\d))"
)
_AFTER_CLOCK = re.compile(
    r"(?:\.(?P<fraction>\d{1,9})|[,:](?P<millis>\d{1,9}))?(?: (?P<half>[AP]M)\b)?"
    r"(?: ?(?P<utc>Z|UTC|GMT)(?![A-Za-z]))?"
    r"(?:(?: (?=.\d\d:?\d\d))?(?P<sign>[+-])(?P<hours>[01]\d)(?::?(?P<minutes>[0-5]\d))?(?!\d))?"
)
_YEAR_AFTER = re.compile(r"(?: [A-Z]{3,4})? ((?:19|20)\d\d)(?![\w.])")
# Each ends where the clock begins.
_DATES = [
    re.compile(rf"(?<![\w./-]){date}$")
    for date in (
        r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)(?:[T_-]| - |,?\s{1,2})",
        r"(?P<year>(?:19|20)?\d\d)(?P<month>\d\d)(?P<day>\d\d)[T _-]",
        rf"{_WEEKDAY}(?P<day>\d\d?)[ /-]{_MONTH}[ /-](?P<year>\d{{4}})[ :]",
        rf"{_WEEKDAY}{_MONTH} {{1,2}}(?P<day>\d\d?)(?:,? (?P<year>\d{{4}}))? ",
        r"(?P<month>0?[1-9]|1[0-2])/(?P<day>\d\d?)/(?P<year>\d{4}),? ",
        r"(?P<day>\d\d?)[-/.](?P<month>\d\d?)[-/.](?P<year>\d{4}),? ",
        r"(?P<year>\d\d)[-/](?P<month>\d\d)[-/](?P<day>\d\d) ",
        r"(?P<month>\d\d)[-/.](?P<day>\d\d) ",
    )
] + [re.compile(r"(?<=^[DIWEF])(?P<year>\d{4})?(?P<month>\d\d)(?P<day>\d\d) $")]
_EPOCH = re.compile(r"(?<![^\s\[(])(?:1\d|20)\d{8}(?:\d{3}|\.\d{1,9})?(?![^\s\]):,])")
# Words that lead up to a time make it part of a sentence: "certificate expired at 2024-…".
_PROSE = re.compile(r"(?<![^ ])(?:[A-Za-z][a-z]+ [a-z]+:?|at|on|since|until|from|to|by) (?!\[\d)|\w=\"?$")


class Stamp(NamedTuple):
    time: datetime | None  # a clock with no date marks a line's head, but cannot place it
    start: int
    end: int


@dataclass(frozen=True)
class Calendar:
    """What a stamp may lack: its zone (None is this machine's), and a moment soon after it."""

    zone: tzinfo | None
    written_by: datetime

    def find(self, line: str) -> Stamp | None:
        """The line's own stamp, as opposed to a time that its message mentions."""
        for clock in _CLOCK.finditer(line, 0, HEAD_CHARS):
            if stamp := self._around(clock, line):
                if stamp.start < 4 or not _PROSE.search(line, 0, stamp.start):
                    return stamp
                break
        epoch = _EPOCH.search(line, 0, HEAD_CHARS)
        if epoch and not re.search(r"(?<![^ ])[A-Za-z]+:? $", line[: epoch.start()]):
            return (
                None if _PROSE.search(line, 0, epoch.start()) else Stamp(_from_epoch(epoch[0]), *epoch.span())
            )
        return None

    def read(self, value: object) -> datetime | None:
        """The time in a structured line's field."""
        text = str(value)
        if re.fullmatch(r"\d{10,19}(\.\d{1,9})?", text):
            return _from_epoch(text)
        stamp = self.find(text)
        return stamp.time if stamp else None

    def _around(self, clock: re.Match[str], line: str) -> Stamp | None:
        after = _AFTER_CLOCK.match(line, clock.end())
        assert after  # every part of it is optional
        end = after.end()
        date = _date_ending(line[max(0, clock.start() - 24) : clock.start()])
        if not date:
            return Stamp(None, clock.start(), end) if line[: clock.start()] in ("", "[") else None
        year, month, day, length = date
        if not year and line[clock.start() - length].isalpha() and (late := _YEAR_AFTER.match(line, end)):
            year, end = int(late[1]), late.end()
        hour, minute, second = (int(part) for part in clock.groups() if part)
        if after["half"]:
            hour = hour % 12 + (12 if after["half"] == "PM" else 0)
        fraction = after["fraction"] or (after["millis"] or "").zfill(3)
        parts = (month, day, hour, minute, min(second, 59), int(fraction[:6].ljust(6, "0")))
        return Stamp(self._place(year, parts, self._zone(after)), clock.start() - length, end)

    def _zone(self, after: re.Match[str]) -> tzinfo | None:
        if after["sign"]:
            offset = timedelta(hours=int(after["hours"]), minutes=int(after["minutes"] or 0))
            return timezone(-offset if after["sign"] == "-" else offset)
        return UTC if after["utc"] else self.zone

    def _place(
        self, year: int | None, parts: tuple[int, int, int, int, int, int], zone: tzinfo | None
    ) -> datetime | None:
        """With no year given, takes the latest that does not put the line well after its writing."""
        latest = self.written_by.year
        for candidate in (year,) if year else (latest + 1, latest, latest - 1):
            try:
                time = datetime(candidate, *parts, tzinfo=zone).astimezone(UTC)
            except (ValueError, OverflowError):
                continue
            if time.year >= 1970 and (year or time - self.written_by < timedelta(days=2)):
                return time
        return None


@lru_cache(maxsize=1024)  # neighbouring lines share their date
def _date_ending(text: str) -> tuple[int | None, int, int, int] | None:
    """Year, month, day and length of the date with which the text ends."""
    for pattern in _DATES:
        if found := pattern.search(text):
            year, month = found.groupdict().get("year"), found["month"]
            return (
                (int(year) + (2000 if len(year) == 2 else 0)) if year else None,
                int(month) if month.isdecimal() else _MONTHS.index(month.casefold()) + 1,
                int(found["day"]),
                len(found[0]),
            )
    return None


def _from_epoch(number: str) -> datetime:
    """Seconds, or any finer unit: the first ten digits are the seconds until the year 2286."""
    digits = number.replace(".", "")
    return datetime.fromtimestamp(int(digits[:10]), UTC).replace(microsecond=int(digits[10:16].ljust(6, "0")))
