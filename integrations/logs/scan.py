"""What is being looked for, and what the search had to leave out."""

import json
import time
from dataclasses import dataclass
from datetime import MAXYEAR, MINYEAR, UTC, datetime
from functools import cached_property
from itertools import groupby
from typing import Any

import re2

from integrations.errors import IntegrationError
from integrations.logs import levels
from integrations.logs.records import Record

MAX_QUERY_CHARS = 500
MAX_SECONDS = 20  # under the default deadline of a tool, so that a slow search returns what it has found
MAX_NOTES = 10
MIN_LEAD = 4  # characters; a shorter word is in most blocks

_ESCAPED_IN_JSON = "\"\\/<>&'=+"


class Report:
    """Collects what one search or summary left out, and holds its deadline."""

    def __init__(self, seconds: float | None = None) -> None:
        self.seconds = MAX_SECONDS if seconds is None else seconds
        self.deadline = time.monotonic() + self.seconds
        self.searched = ""
        self.untimed = 0
        self.stopped = False
        self.notes: list[str] = []
        self._why_stopped = ""

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def stop(self, when: str) -> None:
        self.stopped, self._why_stopped = True, f"Reading stopped {when}, so older lines were not read."

    def out_of_time(self) -> bool:
        if late := time.monotonic() > self.deadline:
            self.stop(f"after {self.seconds} seconds")
        return late

    def left_out(self) -> list[str]:
        notes = list(self.notes)
        if len(notes) > MAX_NOTES:
            half = MAX_NOTES // 2  # files are opened first, and the notes on limits come last
            notes[half:-half] = [f"Notes like these that are not shown: {len(notes) - MAX_NOTES}."]
        if self.untimed:
            notes.append(f"Lines with no time, which the time filter left out: at least {self.untimed:,}.")
        return [*notes, self._why_stopped] if self.stopped else notes


@dataclass(frozen=True)
class Filter:
    """Both ends of the time range are included."""

    query: str = ""
    since: datetime | None = None
    until: datetime | None = None
    level: str | None = None

    def __post_init__(self) -> None:
        if self.level is not None and self.level not in levels.LEVELS:
            raise IntegrationError(f"The level must be one of {', '.join(levels.LEVELS)}.")
        if len(self.query) > MAX_QUERY_CHARS:
            raise IntegrationError(f"The query is longer than {MAX_QUERY_CHARS} characters.")
        if self.since and self.until and self.since > self.until:
            raise IntegrationError("The time range ends before it starts.")

    def accepts(self, record: Record, report: Report) -> bool:
        if self.level and levels.severity(record.level) < levels.severity(self.level):
            return False
        if self.query and not self._mentioned_in(record.text):
            return False
        if record.time:
            return not self.too_old(record.time) and not self.too_new(record.time)
        report.untimed += self.timed
        return not self.timed

    @property
    def timed(self) -> bool:
        return bool(self.since or self.until)

    def too_old(self, moment: datetime) -> bool:
        return self.since is not None and moment < self.since

    def too_new(self, moment: datetime) -> bool:
        return self.until is not None and moment > self.until

    def query_may_be_in(self, block: bytes) -> bool:
        return not self.query or (
            any(lead.search(block) for lead in self._leads) and bool(self._query_regex.search(block))
        )

    def level_may_be_in(self, block: bytes) -> bool:
        return not self._level_regex or bool(self._level_regex.search(block))

    def describe(self) -> str:
        parts = [
            self.query and f'for "{self.query}"',
            self.level and f"at level {self.level} or worse",
            self.since and f"from {show(self.since)}",
            self.until and f"until {show(self.until)}",
        ]
        return "".join(f" {part}" for part in parts if part)

    @cached_property
    def query_pattern(self) -> str:
        """In RE2's syntax: the query's longest line, as it is or as JSON spells it."""
        return "(?i)" + "".join(map(_spellings, self._longest_part))

    @cached_property
    def _longest_part(self) -> str:
        """A line break or a replaced bad byte cannot be looked for in the bytes of a line."""
        return max(self.query.replace("\ufffd", "\n").split("\n"), key=len)

    @cached_property
    def _leads(self) -> list[Any]:
        """Every match holds one of these. Each opens with a literal, which RE2 finds five times as fast."""
        text = self._longest_part
        runs = ("".join(run) for plain, run in groupby(text, _is_plain) if plain)
        word = max(runs, key=len, default="")
        if word == text or len(word) >= MIN_LEAD:
            # Under (?i), `s` and `k` would be no literals: each has a third form in Unicode.
            patterns = ["".join(f"[{c.lower()}{c.upper()}]" if c.isalpha() else _spellings(c) for c in word)]
        else:
            place = next(place for place, char in enumerate(text) if not _is_plain(char))
            rest = "".join(map(_spellings, text[place + 1 :]))
            openings = [*map(_literal, _cases(text[place])), rf"\\(?i:{_escapes(text[place])})"]
            patterns = [f"{opening}(?i:{rest})" for opening in openings]
        return [re2.compile(pattern.encode()) for pattern in patterns]

    @cached_property
    def _query_regex(self) -> Any:
        return re2.compile(self.query_pattern.encode())

    @cached_property
    def _level_regex(self) -> Any:
        hint = self.level and levels.hint(self.level)
        return re2.compile(hint.encode()) if hint else None

    def _mentioned_in(self, text: str) -> bool:
        query = self.query.lower()
        if query in text.lower():
            return True
        # A structured line escapes quotes and often accents, but people search for what it means.
        return (
            "\\" in text
            and self._longest_part == self.query
            and bool(self._query_regex.search(text.encode()))
        )


def _is_plain(char: str) -> bool:
    return char.isascii() and char.isprintable() and char not in _ESCAPED_IN_JSON


def _spellings(char: str) -> str:
    """The character, or its JSON escape under any number of backslashes: Docker wraps JSON in JSON."""
    if _is_plain(char):
        return char if char.isalnum() or char == " " else f"\\{char}"
    return rf"(?:{_literal(char)}|\\+(?:{_escapes(char)}))"


def _cases(char: str) -> list[str]:
    return sorted({char, char.lower()[0], char.upper()[0]})


def _literal(char: str) -> str:
    return rf"\x{{{ord(char):x}}}"


def _escapes(char: str) -> str:
    """What may follow the backslash."""
    escapes = {json.dumps(case)[2:-1] if not case.isascii() else f"u{ord(case):04x}" for case in _cases(char)}
    escapes |= {{"\t": "t", "\r": "r"}.get(char, _literal(char))}
    return "|".join(sorted(escape.replace("\\u", "\\\\+u") for escape in escapes))


def in_utc(moment: datetime | None) -> datetime | None:
    if moment is None:
        return None
    if not MINYEAR < moment.year < MAXYEAR:  # leaves room to change the zone and to look a little further
        raise IntegrationError("That time is at the edge of the calendar. Leave it out to set no bound.")
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def show(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M:%S} UTC"
