"""Dates as people spell them. Where a spelling has two meanings, nothing is guessed."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from typing import Literal
from zoneinfo import ZoneInfo

from dateutil import parser

from integrations.files.rows import Row

Order = Literal["dmy", "mdy"]

YEARS = range(1970, 2200)

_NO_DATE = {"", "-", "–", "—", "n/a", "#n/a", "na", "nat", "nan", "null", "none", "\\n"}
_NUMERIC = re.compile(r"(?<![\d:./-])(\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d:])")
_OFFSET = re.compile(r"\b(?:UTC|GMT) ?([+-])(\d\d?)(?::?([0-5]\d))?(?: \(.*\))?$")
_NAMED_ZONE = re.compile(r" [\[(]?([A-Z][A-Za-z]+/[A-Za-z_/-]+)[\])]?$")
# CST, IST and BST are left out: each names several zones.
_HOURS = {"UTC": 0, "GMT": 0, "Z": 0, "z": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3}
_HOURS |= {"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "JST": 9}
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)  # noqa: DTZ001 - a spreadsheet's days are local


@dataclass(frozen=True)
class DateStyle:
    """What the operator says about a file, where the file does not."""

    order: Order | None = None
    zone: tzinfo | None = None


class _Unclear(ValueError):
    pass


def zone_named(name: str) -> tzinfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise _Unclear(f"{name} is not a time zone. They look like Europe/Paris.") from None


class Dates:
    """Reads the dates of one file, where a single 25/12/2024 settles what 01/02/2024 means."""

    def __init__(self, rows: Iterable[Row], columns: Iterable[str], style: DateStyle) -> None:
        self.style = style
        self.assumed_utc = False
        texts = (row.words(column) for row in rows for column in columns)
        pairs = {(int(found[1]), int(found[3])) for text in texts if (found := _NUMERIC.search(text))}
        self.orders = {"dmy" if a > 12 else "mdy" for a, b in pairs if (a > 12) != (b > 12)}

    def read(self, row: Row, column: str) -> datetime | None:
        """In UTC."""
        text = row.words(column)
        if text.lower() in _NO_DATE:
            return None
        try:
            time = self._parse(text)
            if time.year not in YEARS:
                raise _Unclear(f"the year must be from {YEARS[0]} to {YEARS[-1]}.")
            if time.tzinfo is None:
                self.assumed_utc |= self.style.zone is None
                time = time.replace(tzinfo=self.style.zone or UTC)
            return time.astimezone(UTC)
        except _Unclear as error:
            raise row.wrong(column, f"is unclear: {error}") from None
        except (ValueError, ArithmeticError):
            raise row.wrong(column, "is not a date. Write it like 2025-03-31 14:05.") from None

    def _parse(self, text: str) -> datetime:
        if re.fullmatch(r"(\d{5}|\d{10}|\d{13})([.,]\d+)?", text):
            return _from_number(float(text.replace(",", ".")))
        with suppress(ValueError):
            return datetime.fromisoformat(text)
        text, zone = _split_zone(text)
        text = _NUMERIC.sub(self._year_first, text, count=1)
        text = re.sub(r"^(\d{4})[年.] ?(\d\d?)[月.] ?(\d\d?)[日.]?", r"\1-\2-\3 ", text)
        # dateutil fills what is missing from a default, so two defaults show whether anything was.
        first, second = (
            parser.parse(text, default=datetime(year, month, month), tzinfos=_abbreviated)  # noqa: DTZ001
            for year, month in ((2000, 1), (2004, 3))
        )
        if first != second:
            raise _Unclear("it needs a year, a month and a day.")
        return first.replace(tzinfo=zone) if zone else first

    def _year_first(self, found: re.Match[str]) -> str:
        first, second = int(found[1]), int(found[3])
        order: str | None = self.style.order
        if not order and (first == second or max(first, second) > 12):
            order = "dmy" if first > 12 else "mdy"
        if not order and len(self.orders) == 1:
            (order,) = self.orders
        if not order and not self.orders and found[2] == ".":  # nobody puts the month first with dots
            order = "dmy"
        if not order:
            raise _Unclear("the day or the month may come first. Pass --dates dmy or --dates mdy.")
        day, month = (first, second) if order == "dmy" else (second, first)
        if month > 12:
            raise ValueError(month)
        return f"{found[4] if len(found[4]) == 4 else '20' + found[4]}-{month:02}-{day:02}"


def _from_number(number: float) -> datetime:
    """A spreadsheet's days, or Unix seconds or milliseconds. In our era their sizes tell them apart."""
    if number < 1e5:
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))
    return datetime.fromtimestamp(number if number < 1e10 else number / 1000, UTC)


def _split_zone(text: str) -> tuple[str, tzinfo | None]:
    """dateutil knows no zone by name, and reads UTC+2 as two hours behind."""
    if found := _OFFSET.search(text):
        offset = timedelta(hours=int(found[2]), minutes=int(found[3] or 0))
        return text[: found.start()], timezone(offset if found[1] == "+" else -offset)
    if found := _NAMED_ZONE.search(text):
        return text[: found.start()], zone_named(found[1])
    return re.sub(r"(?<= [+-]\d{4}) [A-Z]{3,5}$", "", text), None  # Go writes both `+0200` and `CEST`


def _abbreviated(name: str | None, offset: int | None) -> tzinfo | None:
    if offset is not None:
        return timezone(timedelta(seconds=offset))
    if name and name not in _HOURS:
        raise _Unclear(f"{name} does not name one time zone. Write an offset such as +05:30.")
    return timezone(timedelta(hours=_HOURS[name])) if name else None
