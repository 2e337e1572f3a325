from datetime import datetime, timedelta
from typing import Annotated

from django.utils import timezone
from pydantic import BaseModel, Field

from accounts.models import User
from agent.tools.arguments import Moment, Words
from agent.tools.builtin import READ
from agent.tools.functions import tool
from agent.tools.tool import Context, ToolError
from core.errors import NotFound, listing
from core.text import quote
from incidents import queries
from incidents.records import Time
from integrations import prometheus
from integrations.errors import IntegrationError

DEFAULT_SPAN = timedelta(hours=1)
MAX_NAMED = 6


class Shift(BaseModel):
    at: Time
    before: float
    after: float


class Line(BaseModel):
    labels: dict[str, str]
    first: float | None = None
    last: float | None = None
    min: float | None = None
    max: float | None = None
    mean: float | None = None
    shift: Shift | None = None
    # Seconds after `since`, and the value. For the chart: the model is not sent these.
    points: list[tuple[int, float | None]] = Field(serialization_alias="_points")


class Metric(BaseModel):
    name: str | None
    query: str
    series: list[Line] = []
    series_left_out: int = 0
    warnings: list[str] = []
    failed: str | None = None


class Metrics(BaseModel):
    service: str | None
    since: Time
    until: Time
    metrics: list[Metric]
    not_queried: list[str]


def _rounded(value: float) -> float:
    return float(f"{value:.5g}")


def _line(series: prometheus.Series, since: datetime) -> Line:
    points = [
        (int((point.time - since).total_seconds()), None if point.value is None else _rounded(point.value))
        for point in series.points
    ]
    line = Line(labels=series.labels, points=points)
    if summary := series.summary:
        for name in ("first", "last", "min", "max", "mean"):
            setattr(line, name, _rounded(getattr(summary, name)))
        if shift := summary.shift:
            line.shift = Shift(at=shift.at, before=_rounded(shift.before), after=_rounded(shift.after))
    return line


def _wanted(viewer: User, service: str | None, query: str | None) -> list[tuple[str | None, str]]:
    """The queries to run, each with its name if it has one."""
    named = queries.service(viewer, service, neighbours=False).settings.queries if service else {}
    if query and query in named:
        return [(query, named[query])]
    if query:
        # PromQL can read any series, and hide which it read, so there is no telling whose data comes back.
        if queries.hidden_from(viewer):
            detail = f"Only a service's named queries are open to you: {listing(named)}."
            raise ToolError(detail, code="policy_denied")
        return [(None, query)]
    if not service:
        raise ToolError("Give a service, a query, or both.", code="invalid")
    if not named:
        raise NotFound(
            f"{quote(service)} has no named queries. Add `metrics:` to the services file, or give PromQL."
        )
    return list(named.items())


@tool(**READ, max_result_bytes=80_000)  # most of it points
def query_metrics(
    ctx: Context,
    service: Words | None = None,
    query: Annotated[
        str | None, Field(description="PromQL, or a named query. Omit for all named ones")
    ] = None,
    since: Moment = None,
    until: Moment = None,
) -> Metrics:
    """Summarise metrics from Prometheus, by default over the last hour."""
    wanted = _wanted(ctx.viewer, service, query)
    until = min(until or timezone.now(), timezone.now())
    since = since or until - DEFAULT_SPAN
    metrics, failures = [], []
    for name, promql in wanted[:MAX_NAMED]:
        try:
            found = prometheus.query_range(promql, since=since, until=until)
        except IntegrationError as error:
            # After a bad query, the others still run. If the server is down, each would only wait and fail.
            if error.retryable:
                raise
            failures.append(error)
            metrics.append(Metric(name=name, query=promql, failed=str(error)))
        else:
            lines = [_line(series, since) for series in found.series]
            warnings = list(found.warnings)
            metrics.append(
                Metric(
                    name=name, query=promql, series=lines, series_left_out=found.left_out, warnings=warnings
                )
            )
    if len(failures) == len(metrics):
        raise failures[0]
    skipped = [str(name) for name, _ in wanted[MAX_NAMED:]]
    return Metrics(service=service, since=since, until=until, metrics=metrics, not_queried=skipped)
