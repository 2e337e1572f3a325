"""How well `summarize` groups raw log lines: python -m benchmarks.log_patterns FOLDER

FOLDER holds, at any depth, logs in Loghub's layout: NAME.log, and NAME.log_structured.csv with one row per
line, whose EventId is the reference group. The product sees only the raw log. A line counts as right when its
group holds exactly the same lines as its reference group.
"""

import argparse
import csv
import glob
from collections import Counter
from collections.abc import Hashable, Sequence
from pathlib import Path
from statistics import mean

from integrations.logs import LogSource
from integrations.logs.parsing.lines import clean
from integrations.logs.reading import read
from integrations.logs.scan import Filter, Report
from integrations.logs.tally import Kind, Tally, kind

SUFFIX = "_structured.csv"


def grouping_accuracy(found: Sequence[Hashable], reference: Sequence[Hashable]) -> float:
    found_sizes, reference_sizes = Counter(found), Counter(reference)
    overlaps = Counter(zip(found, reference, strict=True))
    right = sum(
        n for (ours, theirs), n in overlaps.items() if n == found_sizes[ours] == reference_sizes[theirs]
    )
    return right / len(reference)


def group_lines(log: Path) -> list[Hashable]:
    """Each line's pattern, by the reader and the tally that `summarize` uses."""
    tally = Tally()
    kinds: dict[str, Kind] = {}
    for record in read(LogSource(files=[glob.escape(str(log))]), Filter(), Report(float("inf"))):
        tally.count(record)
        kinds |= dict.fromkeys(map(str.strip, record.text.split("\n")), kind(record))
    groups = tally.groups()
    lines = log.read_bytes().decode("utf-8-sig", "replace").rstrip("\r\n").split("\n")
    return [groups[kinds[text]] if (text := clean(line).strip()) in kinds else None for line in lines]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    scores = []
    for table in sorted(folder.rglob(f"*.log{SUFFIX}")):
        log = table.with_name(table.name.removesuffix(SUFFIX))
        if not log.is_file():
            parser.error(f"{table.name} has no {log.name} beside it")
        with table.open(newline="", encoding="utf-8-sig", errors="replace") as file:
            reference = [row["EventId"] for row in csv.DictReader(file)]
        found = group_lines(log)
        if len(found) != len(reference):
            parser.error(f"{log.name} has {len(found)} lines, but {table.name} has {len(reference)} rows")
        scores.append(grouping_accuracy(found, reference))
        print(
            f"{log.stem:20} {len(set(found)):4} patterns, {len(set(reference)):4} expected  {scores[-1]:.3f}"
        )
    if not scores:
        parser.error(f"no *.log{SUFFIX} under {folder}")
    print(f"Mean grouping accuracy over {len(scores)} logs: {mean(scores):.3f}")


if __name__ == "__main__":
    main()
