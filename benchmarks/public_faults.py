"""Scores diagnosis on labelled faults: python -m benchmarks.public_faults FOLDER

Each line of each FOLDER/*.jsonl.gz is one fault; docs/diagnosis.md has the format. Its metrics go into a real
Prometheus and its logs into files, and both are read as `rank_causes` reads them. The answer is never shown to it.
"""

import argparse
import gzip
import json
import os
import pickle
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING, Any

from benchmarks import servers, throwaway

if TYPE_CHECKING:
    from diagnosis.snapshot import Snapshot

Case = dict[str, Any]
SECONDS = 18  # what `rank_causes` has for reading, by default


@dataclass
class Staged:
    group: str
    cause: str
    fault: str
    baseline: str | None
    snapshot: "Snapshot"


def baseline(case: Case) -> str | None:
    """The service with the largest robust z-score in the last five minutes, or else with most lines of errors."""
    scores: dict[str, float] = {}
    for name, named in case.get("metrics", {}).items():
        for points in named.values():
            before = [value for at, value in points if at < case["opened"] - 300]
            if before and len(before) < len(points):
                usual = median(before)
                spread = median(abs(value - usual) for value in before) or abs(usual) / 100 or 1
                furthest = max(abs(value - usual) for _, value in points[len(before) :])
                scores[name] = max(scores.get(name, 0), furthest / spread)
    for name, lines in case.get("logs", {}).items() if not scores else ():
        scores[name] = sum("error" in line.lower() or "exception" in line.lower() for line in lines)
    return max(scores, key=scores.__getitem__, default=None)


def _selector(number: int, service: str, name: str) -> str:
    return f"fault{{case={json.dumps(str(number))},service={json.dumps(service)},query={json.dumps(name)}}}"


def _history(cases: list[Case]) -> Iterator[tuple[str, float, float]]:
    for number, case in enumerate(cases):
        for service, named in case.get("metrics", {}).items():
            for name, points in named.items():
                selector = _selector(number, service, name)
                yield from ((selector, at, value) for at, value in points)


def _gather(number: int, case: Case, folder: Path) -> "Snapshot":
    from django.db import transaction

    from accounts.models import User
    from diagnosis.gathering.gatherer import Gatherer
    from incidents.models import Incident, Service

    with transaction.atomic():
        services = {}
        called = [name for names in case["depends_on"].values() for name in names]
        for name in dict.fromkeys(
            [*case["depends_on"], *called, *case.get("metrics", ()), *case.get("logs", ())]
        ):
            named = case.get("metrics", {}).get(name, {})
            config: dict[str, Any] = {"metrics": {each: _selector(number, name, each) for each in named}}
            if lines := case.get("logs", {}).get(name):
                (log := folder / f"{number}-{name}.log").write_text("\n".join(lines) + "\n", encoding="utf-8")
                os.utime(log, (case["until"], case["until"]))
                config["logs"] = {"files": [str(log)], "timezone": "UTC"}
            services[name] = Service.objects.create(name=name, config=config)
        for name, names in case["depends_on"].items():
            services[name].depends_on.set(services[each] for each in names)
        incident = Incident.objects.create(
            number=1,
            severity="SEV2",
            title=case["title"],
            service=services[case["noticed_on"]],
            status=Incident.Status.RESOLVED,
            opened_at=datetime.fromtimestamp(case["opened"], UTC),
            resolved_at=datetime.fromtimestamp(case["until"], UTC),
        )
        engineer = User.objects.create(username="engineer", is_engineer=True)
        snapshot = Gatherer(engineer, lambda tool, arguments: None, SECONDS).gather(
            incident, case["noticed_on"]
        )
        transaction.set_rollback(True)
    return snapshot


def stage(data: Path, folder: Path) -> list[Staged]:
    groups, cases = [], []
    for path in sorted(data.glob("*.jsonl.gz")):
        with gzip.open(path, "rt", encoding="utf-8") as lines:
            for line in lines:
                groups.append(path.name.removesuffix(".jsonl.gz"))
                cases.append(json.loads(line))
    with servers.Prometheus(_history(cases)) as prometheus:
        os.environ["PROMETHEUS_URL"] = prometheus.url()
        return [
            Staged(group, case["cause"], case["fault"], baseline(case), _gather(number, case, folder))
            for number, (group, case) in enumerate(zip(groups, cases, strict=True))
        ]


def score(staged: list[Staged], *, verbose: bool) -> None:
    from diagnosis.report import report

    rows: dict[str, list[list[bool]]] = {}
    for number, each in enumerate(staged):
        ranking = report(each.snapshot)
        named = [cause.service for cause in ranking.causes]
        first, sure = each.cause in named[:1], not ranking.thin
        row = [True, first, each.cause in named[:3], sure, sure and not first, each.baseline == each.cause]
        rows.setdefault(each.group, []).append(row)
        if verbose and not first:
            print(f"{number} {each.group}, {each.fault} in {each.cause}: {ranking.summary}")
    rows["all"] = [row for group in rows.values() for row in group]
    headings = ("cases", "first", "top three", "not thin", "wrong, not thin", "baseline")
    print(f"{'':20}", *(f"{heading:>16}" for heading in headings))
    for group, its in rows.items():
        print(f"{group:20}", *(f"{sum(column):16}" for column in zip(*its, strict=True)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--snapshots", type=Path, help="Saves what was read to this file, or replays it if it is there."
    )
    parser.add_argument("--verbose", action="store_true", help="Lists the misses.")
    options = parser.parse_args()
    if not any(options.folder.glob("*.jsonl.gz")):
        parser.error(f"{options.folder} holds no .jsonl.gz file")
    with tempfile.TemporaryDirectory() as folder:
        throwaway.set_up(Path(folder))
        started = time.monotonic()
        if options.snapshots and options.snapshots.exists():
            staged = [Staged(**each) for each in pickle.loads(options.snapshots.read_bytes())]
        else:
            staged = stage(options.folder, Path(folder))
            if options.snapshots:
                options.snapshots.write_bytes(pickle.dumps([vars(each) for each in staged]))
        score(staged, verbose=options.verbose)
        print(f"{time.monotonic() - started:.0f} s")


if __name__ == "__main__":
    main()
