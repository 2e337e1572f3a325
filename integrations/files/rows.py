"""Rows, and the names that their columns go by."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from integrations.excerpts import one_line
from integrations.files.text import FileError

MAX_ROWS = 500_000

_UNSTORABLE = re.compile("[\ud800-\udfff]")
# Colour codes, control characters and spaces of no width.
_INVISIBLE = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1b\x7f-\x9f\u200b\u2060\ufeff]")


@lru_cache(maxsize=1000)
def fold(name: str) -> str:
    """One spelling for `Opened At`, `opened_at` and `openedAt`."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


@dataclass(frozen=True)
class Layout:
    """What a file lists. Each column has the other names it may go by, the likeliest first."""

    noun: str
    columns: Mapping[str, tuple[str, ...]]
    required: tuple[str, ...]
    strict: bool = False  # whether a key beside the list is an error
    defaults: bool = False  # whether `defaults` may stand beside it
    nested: bool = False  # whether an entry may be nested, as a tracker's API gives it
    several: tuple[str, ...] = ()  # columns that take every header of theirs, as a list

    def match(self, headers: Iterable[str]) -> dict[str, str]:
        """The column of each header that has one. Raises ValueError where two headers are the same."""
        spellings: dict[str, list[str]] = {}
        for header in headers:
            spellings.setdefault(fold(header), []).append(header)
        found: dict[str, str] = {}
        for column, others in self.columns.items():
            names = map(fold, (column, *others))
            if column in self.several:
                found |= {header: column for name in names for header in spellings.pop(name, [])}
                continue
            same = next((spellings.pop(name) for name in names if name in spellings), [])
            if len(same) > 1:
                raise ValueError(f"{column} is given twice, as {same[0]!r} and {same[1]!r}. Remove one.")
            found |= dict.fromkeys(same, column)
        return found

    def values(self, cells: Iterable[tuple[str, Any]]) -> dict[str, Any]:
        """A row's values, from each cell with its column."""
        found: dict[str, Any] = {}
        for column, value in cells:
            if column in self.several:
                found.setdefault(column, []).extend(value if isinstance(value, list) else [value])
            else:
                found[column] = value
        return found


@dataclass(slots=True)
class Row:
    """Values by column; those of unknown columns are under the name as written."""

    path: Path
    values: dict[str, Any]
    line: int | None = None
    item: int | None = None  # JSON's parser keeps no lines
    lines: Mapping[str, int] | None = None  # of each key, in YAML
    remark: str = ""  # ends each of its errors

    @property
    def place(self) -> str:
        return f"line {self.line}" if self.line else f"item {self.item}"

    def error(self, cause: str, column: str = "") -> FileError:
        line = (self.lines or {}).get(column, self.line)
        return FileError(self.path, cause + self.remark, line=line, item=self.item)

    def text(self, column: str, limit: int = 1000) -> str:
        """Empty where the row has no such value."""
        value = self.values.get(column)
        if value is None:
            return ""
        if isinstance(value, dict | list):
            raise self.error(f"{column} must be one value, not a list or mapping. Quote it.", column)
        text = str(value).lower() if isinstance(value, bool) else _INVISIBLE.sub("", str(value)).strip()
        if len(text) > limit:
            raise self.error(f"{column} has {len(text):,} characters; the limit is {limit:,}.", column)
        return _UNSTORABLE.sub("\ufffd", text)

    def words(self, column: str, limit: int = 1000) -> str:
        """The text on one line, without the odd spaces that pasting leaves."""
        return " ".join(self.text(column, limit).split())

    def names(self, column: str) -> list[str]:
        """From a list, or from text that separates them. In lower case."""
        given = self.values.get(column)
        if not isinstance(given, list):
            given = re.split(r"[\s,;|]", self.text(column, 20_000))
        return sorted({str(name).strip().lower() for name in given} - {""})

    def wrong(self, column: str, cause: str) -> FileError:
        return self.error(f"{column} {one_line(self.text(column), 80)!r} {cause}", column)


@dataclass
class Table:
    path: Path
    rows: list[Row] = field(default_factory=list)
    headers: dict[str, str] = field(default_factory=dict)  # the known ones as written, with their columns
    extra: dict[str, None] = field(default_factory=dict)  # unknown columns, in order
    skipped: list[int] = field(default_factory=list)  # lines of text that are not rows
    defaults: Row | None = None

    def add(self, row: Row) -> None:
        if len(self.rows) == MAX_ROWS:
            raise row.error(f"the file is over the limit of {MAX_ROWS:,} rows. Split it.")
        self.rows.append(row)
