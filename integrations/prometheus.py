"""Reads metrics from Prometheus, or from anything with its query API."""

import math
import os
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from statistics import median_low
from typing import Any
from urllib.parse import urlencode

from integrations import http
from integrations.errors import IntegrationError
from integrations.excerpts import one_line
from integrations.series import Summary, summarize

TIMEOUT_S = 20
MAX_BODY = 8 * 1024 * 1024  # about 4,000 series
MAX_QUERY_LENGTH = 4000
MAX_SERIES = 10
MAX_POINTS = 61  # an hour, by the minute
MAX_LABELS = 30
MAX_WARNINGS = 5  # from the server
MAX_MESSAGE_LENGTH = 400
MAX_URL_QUERY = 7000  # proxies refuse a request line over 8 KiB
FORM = {"Content-Type": "application/x-www-form-urlencoded"}


class BadQuery(IntegrationError):
    """The server is there, and could not answer this query."""


@dataclass(frozen=True)
class Point:
    time: datetime
    value: float | None  # None for a gap, NaN or infinity


@dataclass(frozen=True)
class Series:
    labels: dict[str, str]
    points: tuple[Point, ...]
    summary: Summary | None  # None if no point has a value


@dataclass(frozen=True)
class Metrics:
    series: tuple[Series, ...]  # those that shifted first, then those least like the others
    warnings: tuple[str, ...]
    left_out: int  # series


def query_range(query: str, *, since: datetime, until: datetime) -> Metrics:
    if not query.strip() or len(query) > MAX_QUERY_LENGTH:
        raise IntegrationError(f"The query must be PromQL of 1 to {MAX_QUERY_LENGTH} characters.")
    if not (since.tzinfo and until.tzinfo):
        raise IntegrationError("`since` and `until` need a time zone.")
    # Asked about the future, Prometheus repeats the last sample for five minutes.
    until = min(until, datetime.now(UTC))
    if since >= until:
        raise IntegrationError("`since` must be in the past, and before `until`.")
    end = int(until.timestamp())
    span = max(0, end - int(since.timestamp()))
    step = max(1, math.ceil(span / (MAX_POINTS - 1)))
    start = end - span // step * step  # counted back, so that the last point is the latest there is
    body = ask("query_range", query=query, start=start, end=end, step=step)
    try:
        found = [_series(item, step) for item in body["data"]["result"]]
        said, hints = warnings_in(body), _messages(body, "infos")
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
        raise IntegrationError("Prometheus sent series in a form that Seconder cannot read.") from None
    if said and not found:  # how a failed remote read looks
        raise IntegrationError(f"Prometheus returned no data, and warned: {'; '.join(said)}", retryable=True)
    kept = _most_telling(found)
    warnings = (*said, *hints, *_caveats(kept, until - timedelta(seconds=2 * step)))
    return Metrics(kept, warnings, left_out=len(found) - len(kept))


def check() -> str:
    """For `seconder doctor`. Raises IntegrationError with the cure."""
    ask("query", query="1")
    return f"Prometheus at {http.origin(_server())} answers queries."


def _server() -> str:
    return http.server_in("PROMETHEUS_URL", "http://localhost:9090")


def _headers() -> dict[str, str]:
    token, tenant = (os.environ.get(name, "").strip() for name in ("PROMETHEUS_TOKEN", "PROMETHEUS_TENANT"))
    given = {"Authorization": token and f"Bearer {token}", "X-Scope-OrgID": tenant}
    return {name: value for name, value in given.items() if value}


def ask(endpoint: str, **params: str | int) -> dict[str, Any]:
    """The reply of /api/v1/ENDPOINT."""
    url, form = f"{_server()}/api/v1/{endpoint}", urlencode({**params, "timeout": TIMEOUT_S})
    posted = len(form) > MAX_URL_QUERY
    try:
        response = http.request(
            "POST" if posted else "GET",
            url if posted else f"{url}?{form}",
            timeout_s=TIMEOUT_S + 1,  # so that the server gives up first, and says so
            headers=_headers() | (FORM if posted else {}),
            content=form if posted else None,
            max_body=MAX_BODY,
        )
    except IntegrationError as error:
        raise IntegrationError(
            f"{error} Check Prometheus, and PROMETHEUS_URL.", retryable=error.retryable
        ) from None
    if response.status in (401, 403):
        raise IntegrationError(
            f"Prometheus refused access (HTTP {response.status}). "
            "Check PROMETHEUS_TOKEN, and for Mimir or Cortex, PROMETHEUS_TENANT."
        )
    if response.cut:
        raise BadQuery("The query matches too many series. Add labels, or use sum by (…) or topk(…).")
    body = response.json()
    status = body.get("status") if isinstance(body, dict) else None
    if status == "error":
        raise BadQuery(
            f"Prometheus could not run the query: {one_line(str(body.get('error')), MAX_MESSAGE_LENGTH)}",
            retryable=response.retryable and body.get("errorType") != "timeout",
        )
    if status != "success" or not response.ok:
        message = f"The server at PROMETHEUS_URL did not answer as Prometheus does ({response.brief})."
        raise IntegrationError(message, retryable=response.retryable)
    return dict(body)


def _messages(body: dict[str, Any], key: str) -> list[str]:
    return [one_line(text, MAX_MESSAGE_LENGTH) for text in (body.get(key) or [])[:MAX_WARNINGS]]


def warnings_in(body: dict[str, Any]) -> list[str]:
    """A VictoriaMetrics cluster says with a flag what the others say in words."""
    partial = ["Some of its storage did not answer, so data is missing."] if body.get("isPartial") else []
    return [*partial, *_messages(body, "warnings")]


def _series(item: dict[str, Any], step: int) -> Series:
    points: list[Point] = []
    for seconds, text in item.get("values", [])[-MAX_POINTS:]:  # a native histogram has none
        time, value = datetime.fromtimestamp(seconds, UTC), float(text)
        if points and (expected := points[-1].time + timedelta(seconds=step)) < time:
            points.append(Point(expected, None))  # or a chart would draw a line across the gap
        points.append(Point(time, value if math.isfinite(value) else None))
    labels = {one_line(name): one_line(value) for name, value in list(item["metric"].items())[:MAX_LABELS]}
    samples = [(point.time, point.value) for point in points if point.value is not None]
    return Series(labels, tuple(points), summarize(samples))


def _most_telling(found: list[Series]) -> tuple[Series, ...]:
    """Among a hundred `up` series, the one at zero must not be the one left out."""
    typical = median_low([series.summary.mean for series in found if series.summary] or [0])

    def interest(series: Series) -> tuple[float, float]:
        if not (summary := series.summary):
            return -1, 0
        return summary.shift.change if summary.shift else 0, abs(summary.mean - typical)

    return tuple(sorted(found, key=interest, reverse=True)[:MAX_SERIES])


def _caveats(kept: tuple[Series, ...], recent: datetime) -> list[str]:
    if not kept:
        return ["No series matches in this period, which is not the same as zero. Check names and labels."]
    counts = {
        "have gaps, NaN or infinite values, which the summary leaves out": sum(
            any(point.value is None for point in series.points) for series in kept
        ),
        "stop before the end of the period, so `last` is not current": sum(
            series.summary.last_at < recent for series in kept if series.summary
        ),
        "are histograms; use histogram_quantile(…)": sum(not series.points for series in kept),
    }
    return [f"{count} of {len(kept)} series {what}." for what, count in counts.items() if count]
