"""Where to read next. In a large catalog there is no time for every log."""

from collections.abc import Iterator

from diagnosis.detectors import metrics
from diagnosis.detectors.logs import lines
from diagnosis.snapshot import Snapshot

LAST_LINES = 30  # of trouble


def from_records(snapshot: Snapshot) -> list[str]:
    """The services that are unwell, have an alert or have a metric out of its range, and what they call."""
    moved = {each.service for each in metrics.detect(snapshot, {}) if each.size >= 0.1}
    troubled = [
        name for name, seen in snapshot.services.items() if seen.unwell or seen.alerts or name in moved
    ]
    near = set(snapshot.below(snapshot.origin)) if snapshot.origin in snapshot.services else set()
    troubled.sort(key=lambda name: name not in near)
    return [*troubled, *(other for name in troubled for other in snapshot.calls[name])]


def from_sources(snapshot: Snapshot, names: list[str]) -> Iterator[str]:
    """The services that these name in their errors, and what the troubled ones among them call."""
    called = []
    for seen in map(snapshot.services.__getitem__, names):
        records = reversed(seen.log.records) if seen.log else ()
        said = {each.message: each for each in records if lines.is_trouble(each, None)}
        for text in [seen.detail, *map(lines.words, list(said.values())[:LAST_LINES])]:
            yield from (name for name, _, _ in snapshot.names.find(text))
        called += seen.depends_on if said or seen.unwell else []
    yield from called
