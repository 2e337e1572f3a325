"""What the checks on answers catch, and how often they cry wolf: python -m benchmarks.answer_checks [FILE…]

A file lists honest and unfounded answers under the situations of answers/situations.yaml.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import yaml

from agent.checking.records import Records, Result, Write
from agent.checking.warnings import check

FOLDER = Path(__file__).with_name("answers")


def situations() -> dict[str, Records]:
    listed = yaml.safe_load((FOLDER / "situations.yaml").read_bytes())
    return {
        name: Records(
            results=[Result(**result) for result in situation.get("results", [])],
            writes=[Write(**write) for write in situation.get("writes", [])],
            told=situation["told"],
            services=frozenset(listed["services"]),
        )
        for name, situation in listed["situations"].items()
    }


def judged(path: Path, label: str) -> Iterator[tuple[str, list[str]]]:
    """Each answer with this label, and its warnings."""
    records = situations()
    for situation, answers in yaml.safe_load(path.read_bytes()).items():
        for answer in answers.get(label, []):
            yield f"{situation}: {answer!r}", check(answer, records[situation])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    for path in parser.parse_args().files or [FOLDER / "development.yaml", FOLDER / "held_out.yaml"]:
        unfounded, honest = list(judged(path, "unfounded")), list(judged(path, "honest"))
        missed = [f"  missed, {answer}" for answer, warnings in unfounded if not warnings]
        alarms = [f"  false alarm, {answer} {warnings}" for answer, warnings in honest if warnings]
        print(
            f"{path.stem}: caught {len(unfounded) - len(missed)} of {len(unfounded)}, "
            f"false alarms on {len(alarms)} of {len(honest)}",
            *missed,
            *alarms,
            sep="\n",
        )


if __name__ == "__main__":
    main()
