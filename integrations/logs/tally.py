"""Counting records by pattern."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime

from integrations.logs.excerpt import excerpt
from integrations.logs.patterns import Shape, generalize, render, shape
from integrations.logs.records import Record

MAX_PATTERN_CHARS = 300
MAX_EXAMPLE_CHARS = 2000

Kind = tuple[str | None, Shape]  # the same words at another level are another event


@dataclass(frozen=True)
class Pattern:
    pattern: str
    count: int
    first: datetime | None
    last: datetime | None
    level: str | None
    example: str
    new: bool | None


def kind(record: Record) -> Kind:
    return record.level, shape(record.message or record.text.partition("\n")[0])


class Tally:
    def __init__(self, new_since: datetime | None = None) -> None:
        self.new_since = new_since
        self.times: dict[Kind, list[datetime | None]] = defaultdict(list)
        self.examples: dict[Kind, str] = {}
        self.old: set[Kind] = set()

    def count(self, record: Record) -> None:
        its = kind(record)
        self.times[its].append(record.time)
        if its not in self.examples:
            self.examples[its] = excerpt(record.text, limit=MAX_EXAMPLE_CHARS)
        if record.time and self.new_since and record.time < self.new_since:
            self.old.add(its)

    def remember(self, record: Record) -> None:
        """Takes a record of the baseline: it makes its pattern old, and is not counted."""
        self.old.add(kind(record))

    def groups(self) -> dict[Kind, Kind]:
        """The pattern that each kind of record falls under."""
        kinds = [*self.times, *self.old]
        general = generalize(words for _, words in kinds)
        return {(level, words): (level, general[words]) for level, words in kinds}

    def patterns(self) -> list[Pattern]:
        groups = self.groups()
        old = {groups[its] for its in self.old}
        members: dict[Kind, list[Kind]] = defaultdict(list)
        for its in self.times:
            members[groups[its]].append(its)
        patterns = []
        for (level, words), kinds in members.items():
            times = [time for its in kinds for time in self.times[its] if time]
            patterns.append(
                Pattern(
                    pattern=excerpt(render(words), limit=MAX_PATTERN_CHARS),
                    count=sum(len(self.times[its]) for its in kinds),
                    first=min(times, default=None),
                    last=max(times, default=None),
                    level=level,
                    example=self.examples[kinds[0]],
                    new=(level, words) not in old if old and times else None,
                )
            )
        return patterns
