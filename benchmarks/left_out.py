"""Whether diagnosis's constants fit only the sets at hand: python -m benchmarks.left_out SNAPSHOTS

SNAPSHOTS is the file that `benchmarks.public_faults --snapshots` saved. For each set in turn, the constants are chosen
on the other sets alone, and scored on that one. A tie is scored by its worst member.
"""

import pickle
import sys
import tempfile
from collections import Counter
from itertools import product
from pathlib import Path
from unittest.mock import patch

from benchmarks import throwaway

OF_DETECTION = {"SCORE": (2, 4, 8), "RATIO": (1.2, 1.5, 2.5)}
OF_RANKING = {"symptom": (0.7, 0.85, 0.95), "own": (0.2, 0.35, 0.5), "victim": (0.3, 0.4, 0.55)}


def _scores(file: Path) -> list[Counter[str]]:
    """For each choice of constants, how many causes come first in each set."""
    from diagnosis import detectors, ranking
    from diagnosis.anomalies import TROUBLED, Direction
    from diagnosis.detectors.metrics import moves

    cases, scores = pickle.loads(file.read_bytes()), []
    for values in product(*OF_DETECTION.values()):
        with patch.multiple(moves, **dict(zip(OF_DETECTION, values, strict=True))):  # type: ignore[call-overload]
            found = [detectors.detect(case["snapshot"]) for case in cases]
        for symptom, own, victim in product(*OF_RANKING.values()):
            explainable = ranking.EXPLAINABLE | {Direction.SYMPTOM: symptom, Direction.OWN: own}
            with patch.multiple(ranking, EXPLAINABLE=explainable, VICTIM=victim):
                firsts = [
                    ranking.rank(case["snapshot"], its)[0] for case, its in zip(cases, found, strict=True)
                ]
            right = (
                case
                for case, first in zip(cases, firsts, strict=True)
                if first.name == case["cause"] and first.trouble >= TROUBLED
            )
            scores.append(Counter(case["group"] for case in right))
    return scores


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        throwaway.set_up(Path(folder))
        scores, total = _scores(Path(sys.argv[1])), 0
    for group in sorted(set().union(*scores)):
        chosen = max(scores, key=lambda each: (each.total() - each[group], -each[group]))
        total += chosen[group]
        print(f"{group:20}{chosen[group]:4}")
    totals = [each.total() for each in scores]
    print(
        f"{'all':20}{total:4}   Any one of the {len(scores)} choices scores {min(totals)} to {max(totals)}."
    )


if __name__ == "__main__":
    main()
