"""Finding and reading the time at the head of a line."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache
from typing import Any, NamedTuple

from integrations.logs.parsing import zones
from integrations.logs.parsing.ambiguity import Reading, plausible

HEAD_CHARS = 160  # a time further into the line is part of the message

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = f"((?i:{'|'.join(_MONTHS)}))(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
_WEEKDAY = r"(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? )?"
_CLOCK = re.compile(
    r"(?=\d)(?:(?<!\d)(\d\d?):(\d\d?):(\d\d?)(?!\d)"
    r"|(?<=\d\d-\d\d[-_ T])(\d\d)\.(\d\d)\.(\d\d)"
    r"|(?<=\d{6}[ T])(\d\d)(\d\d)(\d\d)(?!\d))"
)
_AFTER_CLOCK = re.compile(
    rf"(?:\.(?P<fraction>\d{{1,9}})|[,:](?P<millis>\d{{1,9}}))?(?: (?P<half>[AP]M|[ap]m)\b)?{zones.ZONE}"
)
_YEAR_AFTER = re.compile(rf"(?: [A-Z]{{3,4}})? (?P<year>(?:19|20)\d\d)(?![\w.]){zones.ZONE}")
# Each ends where the clock begins, and comes with the orders that its parts may have, the likeliest first.
_DATES = [
    (re.compile(rf"(?<![\w./-]){date}$"), tuple(orders.split()))
    for date, orders in (
        (r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:[T_-]| - |,?\s{1,2})", "ymd"),
        (r"((?:19|20)?\d\d)(\d\d)(\d\d)(?:[T_-]| {1,2})", "ymd"),
        (rf"{_WEEKDAY}(\d\d?)[ /-]{_MONTH}[ /-](\d{{4}}|(?<=-)\d\d)(?::|,? )", "dmy"),
        (rf"(\d{{4}})[ /-]{_MONTH}[ /-](\d\d?) ", "ymd"),
        (rf"{_WEEKDAY}{_MONTH} {{1,2}}(\d\d?)(?:,? (\d{{4}}))?,? ", "mdy"),
        (r"(\d\d?)/(\d\d?)/(\d{4})(?: - |[:-]|,? {1,2})", "mdy dmy"),
        (r"(\d\d?)-(\d\d?)-(\d{4})(?: - |,? {1,2})", "dmy mdy"),
        (r"(\d\d?)\.(\d\d?)\.(\d{4})(?: - |,? {1,2})", "dmy"),
        (r"(\d\d)[-/](\d\d)[-/](\d\d),? ", "ymd dmy mdy"),
        (r"(\d\d?)/(\d\d?)/(\d\d),? ", "mdy dmy"),
        (r"(\d\d)\.(\d\d)\.(\d\d),? ", "dmy ymd"),
        (r"(\d\d)[-/.](\d\d)() ", "mdy dmy"),
    )
] + [(re.compile(r"(?<=^[DIWEF])(\d{4})?(\d\d)(\d\d) $"), ("ymd",))]
_ORDERS = {"ymd": "year first", "dmy": "day first", "mdy": "month first"}
_EPOCH = re.compile(r"(?<![^\s\[(])(?:1\d|20)\d{8}(?:\d{3}|\.\d{1,9})?(?![^\s\]):,])")
# Words that lead up to a time make it part of a sentence: "certificate expired at 2024-…".
_PROSE = re.compile(r"(?<![^ ])(?:[A-Za-z][a-z]+ [a-z]+:?|at|on|since|until|from|to|by) (?!\[\d)|\w=\"?$")


class Stamp(NamedTuple):
    time: datetime | None  # a clock with no date marks a line's head, but cannot place it
    start: int
    end: int


class _Date(NamedTuple):
    text: str
    orders: tuple[str, ...]
    readings: dict[str, tuple[int | None, int, int]]  # year, month and day, in each order that gives a date
    ambiguous: bool


@dataclass(frozen=True)
class Calendar:
    """What a stamp may lack: its zone (None is this machine's), and a moment soon after it."""

    zone: tzinfo | None
    written_by: datetime
    date_order: str | None = None
    fold: int = 0  # 1 reads the hour that repeats in autumn as its second pass
    survey: Callable[["Calendar"], list[datetime]] = lambda _: []  # times from all over the file, in order
    note: Callable[[str], None] = lambda _: None  # told what had to be guessed
    chosen: dict[Any, Any] = field(default_factory=dict)

    def find(self, line: str) -> Stamp | None:
        """The line's own stamp, as opposed to a time that its message mentions."""
        for clock in _CLOCK.finditer(line, 0, HEAD_CHARS):
            after = _AFTER_CLOCK.match(line, clock.end())
            assert after  # every part of it is optional
            if date := _date_ending(line[max(0, clock.start() - 24) : clock.start()]):
                start = clock.start() - len(date.text)
                if start < 4 or not _PROSE.search(line, 0, start):
                    return self._stamp(date, clock, after)
                break
            if line[: clock.start()] in ("", "["):
                return Stamp(None, clock.start(), after.end())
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

    def _stamp(self, date: _Date, clock: re.Match[str], after: re.Match[str]) -> Stamp:
        start, end = clock.start() - len(date.text), after.end()
        if not (reading := date.readings.get(self._order(date))):
            return Stamp(None, start, end)
        year, month, day = reading
        zone = self._zone(after)
        if not year and date.text[0].isalpha() and (late := _YEAR_AFTER.match(after.string, end)):
            year, end, zone = int(late["year"]), late.end(), zone or self._zone(late)
        hour, minute, second = map(int, filter(None, clock.groups()))
        if after["half"]:
            hour = hour % 12 + (12 if after["half"].upper() == "PM" else 0)
        fraction = after["fraction"] or (after["millis"] or "").zfill(3)
        parts = (month, day, hour, minute, min(second, 59), int(fraction[:6].ljust(6, "0")))
        return Stamp(self._place(year, parts, zone or self.zone), start, end)

    def _order(self, date: _Date) -> str:
        if self.date_order in date.orders:
            return self.date_order
        if not date.ambiguous and date.orders not in self.chosen:
            return next(iter(date.readings), "")
        return self._choose(
            date.orders,
            timedelta(days=1),  # the zone may be wrong too
            lambda order: (
                f"dates such as {date.text.strip(' ,:-')} are ambiguous, and were read with the "
                f"{_ORDERS[order]}. Set the service's `logs.date_order`."
            ),
        )

    def _zone(self, found: re.Match[str]) -> tzinfo | None:
        zone, name = zones.stated(found), found["name"]
        if zone or not name:
            return zone
        if name not in self.chosen:
            self.chosen[name] = zones.meaning_in(self.zone, name, self.written_by.year)
        return self.chosen[name] or self._choose(
            zones.MEANINGS[name],
            timedelta(minutes=5),
            lambda zone: f"{name} is ambiguous, and was read as {zone}. Set the service's `logs.timezone`.",
        )

    def _choose(
        self, options: tuple[Reading, ...], slack: timedelta, doubt: Callable[[Reading], str]
    ) -> Reading:
        """One reading for the whole file. A stamp may be up to `slack` later than the file's last change."""
        if len(options) == 1:
            return options[0]
        if options not in self.chosen:
            plain = Calendar(self.zone, self.written_by, self.date_order)
            trials = {each: self.survey(replace(plain, chosen={options: each})) for each in options}
            self.chosen[options], *others = plausible(trials, self.written_by, slack)
            if others:
                self.note(doubt(self.chosen[options]))
        chosen: Reading = self.chosen[options]
        return chosen

    def _place(
        self, year: int | None, parts: tuple[int, int, int, int, int, int], zone: tzinfo | None
    ) -> datetime | None:
        """With no year given, takes the latest that does not put the line well after its writing."""
        latest = self.written_by.year
        for candidate in (year,) if year else (latest + 1, latest, latest - 1):
            try:
                time = datetime(candidate, *parts, tzinfo=zone, fold=self.fold).astimezone(UTC)
            except (ValueError, OverflowError):
                continue
            if time.year >= 1970 and (year or time - self.written_by < timedelta(days=2)):
                return time
        return None


@lru_cache(maxsize=1024)  # neighbouring lines share their date
def _date_ending(text: str) -> _Date | None:
    for pattern, orders in _DATES:
        if found := pattern.search(text):
            readings = {}
            for order in orders:
                year, month, day = (found[order.index(part) + 1] for part in "ymd")
                number = int(month) if month.isdecimal() else _MONTHS.index(month.casefold()) + 1
                if 1 <= number <= 12 and 1 <= int(day) <= 31:
                    full_year = int(year) + (2000 if len(year) == 2 else 0) if year else None
                    readings[order] = (full_year, number, int(day))
            return _Date(found[0], orders, readings, len(set(readings.values())) > 1)
    return None


def _from_epoch(number: str) -> datetime:
    """Seconds, or any finer unit: the first ten digits are the seconds until the year 2286."""
    digits = number.replace(".", "")
    return datetime.fromtimestamp(int(digits[:10]), UTC).replace(microsecond=int(digits[10:16].ljust(6, "0")))


# For a line inside another, whose own time is not used.
UNDATED = Calendar(UTC, datetime(2100, 1, 1, tzinfo=UTC))
