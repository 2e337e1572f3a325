"""Choosing between readings of a file's stamps, such as day first or month first, by its order and age."""

from collections.abc import Callable
from datetime import datetime, timedelta
from itertools import pairwise
from typing import TypeVar

Reading = TypeVar("Reading")

DISORDER = timedelta(hours=2)  # a smaller step back says nothing about dates
RECENT = timedelta(days=7)  # a file changed longer after its last line may have been copied
DECISIVE = 10  # one length of time must be so many times another


def plausible(
    readings: dict[Reading, list[datetime]], written_by: datetime, slack: timedelta
) -> list[Reading]:
    """The readings that the evidence leaves. Each comes with the times that it gives to the same lines."""

    def keep_least(fault: Callable[[list[datetime]], int]) -> None:
        nonlocal readings
        least = min(map(fault, readings.values()))
        readings = {each: times for each, times in readings.items() if fault(times) == least}

    def keep_far_shortest(length: Callable[[list[datetime]], timedelta], most: timedelta) -> None:
        shortest = min(map(length, readings.values()))
        if shortest <= most:
            keep_least(lambda times: length(times) > shortest * DECISIVE)

    keep_least(lambda times: -len(times))  # there is no 13th month
    if all(readings.values()):
        keep_least(lambda times: sum(earlier - later > DISORDER for earlier, later in pairwise(times)))
        keep_least(lambda times: times[-1] > written_by + slack)
        keep_far_shortest(lambda times: abs(written_by - times[-1]), RECENT)
        # Days that follow one another are likelier than the same day of several months.
        keep_far_shortest(lambda times: max(times) - min(times), timedelta(days=31))
    return list(readings)
