"""Asks Prometheus many range queries in one request."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from integrations import prometheus
from integrations.errors import IntegrationError

PLACE = "seconder_query"  # the label that says which query of a batch a series answers

Labels = tuple[tuple[str, str], ...]


@dataclass
class Answer:
    series: dict[Labels, list[tuple[float, float]]] = field(default_factory=dict)  # times and finite values
    problems: list[str] = field(default_factory=list)
    refused: bool = False


def query_ranges(queries: Sequence[str], *, start: int, end: int, step: int) -> list[Answer]:
    """One answer for each query. A batch that is refused is halved, until the bad queries stand alone."""
    try:
        body = prometheus.ask("query_range", query=_joined(queries), start=start, end=end, step=step)
    except prometheus.BadQuery as error:
        if error.retryable:
            raise
        if len(queries) == 1:
            return [Answer(problems=[str(error)], refused=True)]
        halves = queries[: len(queries) // 2], queries[len(queries) // 2 :]
        return [answer for half in halves for answer in query_ranges(half, start=start, end=end, step=step)]
    try:
        answers = [Answer(problems=prometheus.warnings_in(body)) for _ in queries]
        for item in body["data"]["result"]:
            answer = answers[int(item["metric"].pop(PLACE)) if queries[1:] else 0]
            points = ((float(time), float(text)) for time, text in item.get("values", []))
            answer.series[tuple(sorted(item["metric"].items()))] = [p for p in points if math.isfinite(p[1])]
    except (LookupError, TypeError, ValueError, AttributeError):
        raise IntegrationError("Prometheus sent series in a form that Seconder cannot read.") from None
    return answers


def _joined(queries: Sequence[str]) -> str:
    if len(queries) == 1:
        return queries[0]  # it may be a scalar, which takes no label
    # The line break ends any comment in the query.
    return " or ".join(
        f'label_replace(({query}\n), "{PLACE}", "{place}", "", "")' for place, query in enumerate(queries)
    )
