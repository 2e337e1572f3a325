"""How often search finds the right runbook: python -m benchmarks.runbook_search FOLDER

FOLDER holds the runbooks in docs/, and pairs.json: a list of {"query": TEXT, "runbook": PATH WITHIN docs}.
They are loaded into a throwaway data folder by `seconder load`, and searched as the agent searches them.
"""

import argparse
import io
import json
import os
import tempfile
import time
from pathlib import Path
from statistics import mean, median

import django
from django.core.management import CommandError, call_command


def measure(folder: Path, pairs: list[tuple[str, str]]) -> None:
    from incidents.models import Runbook
    from incidents.runbooks.queries import search

    started = time.perf_counter()
    call_command("load", "runbooks", str(folder), stdout=io.StringIO())
    print(f"Loaded {Runbook.objects.count()} runbooks in {time.perf_counter() - started:.1f} s")
    first, top_three, seconds = [], [], []
    for query, expected in pairs:
        started = time.perf_counter()
        paths = [match.path for match in search(query, 3)]
        seconds.append(time.perf_counter() - started)
        first.append(expected in paths[:1])
        top_three.append(expected in paths)
    print(f"Searched {len(pairs)} times, median {median(seconds) * 1000:.0f} ms")
    print(f"First: {mean(first):.3f}  Top three: {mean(top_three):.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--field", default="query", help="The key in pairs.json that holds the text to search."
    )
    arguments = parser.parse_args()
    try:
        listed = json.loads((arguments.folder / "pairs.json").read_bytes())
        pairs = [(pair[arguments.field], pair["runbook"]) for pair in listed]
    except (OSError, ValueError, LookupError, TypeError) as error:
        parser.error(f"cannot read pairs.json: {error!r}")
    if not pairs:
        parser.error("pairs.json is empty")
    with tempfile.TemporaryDirectory() as data:
        # An empty DATABASE_URL also overrides one in `.env`, so a real database is never touched.
        os.environ.update(DJANGO_SETTINGS_MODULE="seconder.settings", SECONDER_DATA_DIR=data, DATABASE_URL="")
        django.setup()
        try:
            measure(arguments.folder / "docs", pairs)
        except CommandError as error:
            parser.error(str(error))


if __name__ == "__main__":
    main()
