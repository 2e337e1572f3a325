"""Where to read next. In a large catalog there is no time for every log."""

from collections.abc import Iterator
from datetime import timedelta

from diagnosis.detectors import kubernetes, metrics
from diagnosis.detectors.logs import lines
from diagnosis.report import report
from diagnosis.snapshot import Snapshot
from integrations.logs.tally import kind

KINDS = 30  # of troubled line, in one log
LATELY = timedelta(minutes=30)


def from_records(snapshot: Snapshot) -> list[str]:
    """The services that are unwell, have an alert or have a metric out of its range, and what they call."""
    moved = {each.service for each in metrics.detect(snapshot, {}) if each.size >= 0.1}
    troubled = [
        name for name, seen in snapshot.services.items() if seen.unwell or seen.alerts or name in moved
    ]
    near = set(snapshot.below(snapshot.origin)) if snapshot.origin in snapshot.services else set()
    troubled.sort(key=lambda name: name not in near)
    return [*troubled, *(other for name in troubled for other in snapshot.calls[name])]


def from_clusters(snapshot: Snapshot) -> list[str]:
    """The services whose workloads are in trouble, and what they call."""
    troubled = dict.fromkeys(each.service for each in kubernetes.detect(snapshot, {}))
    return [*troubled, *(other for name in troubled for other in snapshot.calls[name])]


def from_sources(snapshot: Snapshot, names: list[str]) -> Iterator[str]:
    """The services that these name in their errors, and what those with new errors call."""
    called, lately = [], snapshot.window.noticed - LATELY
    for seen in map(snapshot.services.__getitem__, names):
        troubled = [each for each in (seen.log.records if seen.log else []) if lines.is_trouble(each, None)]
        latest = {kind(each): each for each in troubled}
        old = {kind(each) for each in troubled if each.time and each.time < lately}
        for text in [seen.detail, *map(lines.words, list(latest.values())[-KINDS:])]:
            yield from (name for name, _, _ in snapshot.names.find(text))
        called += seen.depends_on if latest.keys() - old or seen.unwell else []
    yield from called


def settled(snapshot: Snapshot) -> bool:
    """Whether what has been read so far leaves little doubt."""
    causes = report(snapshot).causes
    return bool(causes) and causes[0].confidence == "high"
