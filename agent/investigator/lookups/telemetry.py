"""A service's logs and metrics."""

from agent.investigator.lookups.common import filters_of, listed, need, one_at_a_time, service_of, until
from agent.investigator.phrases import (
    bullets,
    cite,
    paragraphs,
    when,
)
from agent.investigator.script import Json, Script
from agent.investigator.understanding import Request
from core.errors import listing
from core.web.markdown import code_block, escape

LOG_LINES = 10


def logs(request: Request) -> Script[str]:
    name = yield from service_of(request)
    filters = {"limit": LOG_LINES, **(yield from filters_of(request))}
    found = yield from need("search_service_logs", service=name, **filters)
    scope = escape(" ".join([found["searched"], *found["left_out"]]))
    if not found["lines"]:
        return paragraphs(f"No lines of **{name}** match. {scope} {cite(found)}", one_at_a_time(request))
    more = " There are more." if found["truncated"] else ""
    lines = code_block("\n".join(found["lines"]))
    lead = f"From the log of **{name}**, the newest first: {cite(found)}"
    return paragraphs(lead, lines, scope + more, one_at_a_time(request))


def patterns(request: Request) -> Script[str]:
    name = yield from service_of(request)
    found = yield from need("summarize_service_logs", service=name, **(yield from filters_of(request)))
    scope = escape(" ".join([found["searched"], *found["left_out"]]))
    if not found["patterns"]:
        return f"The log of **{name}** has no lines to summarise. {scope} {cite(found)}"
    lines = listed([*map(_pattern, found["patterns"])], more=found["truncated"])
    lead = f"Kinds of line in the log of **{name}**, trouble first, each with an example: {cite(found)}"
    return paragraphs(lead, lines, scope, one_at_a_time(request))


def _pattern(pattern: Json) -> str:
    facts = [
        pattern["new"] and "**new**",
        pattern["level"],
        pattern["first"] and f"first at {when(pattern['first'])}",
    ]
    said = ", ".join([f"{pattern['count']:,} ×", *filter(None, facts)]).replace("×,", "×")
    return f"{said}\n{code_block(pattern['example'])}"


def metrics(request: Request) -> Script[str]:
    name = yield from service_of(request)
    filters = yield from filters_of(request)
    found = yield from need("query_metrics", service=name, **filters)
    lines = [f"{escape(each['name'])}: {_metric(each)}" for each in found["metrics"]]
    lead = f"Metrics of **{name}** since {when(found['since'])}{until(filters)}: {cite(found)}"
    skipped = f"Not queried: {escape(listing(found['not_queried']))}." if found["not_queried"] else ""
    return paragraphs(lead, bullets(lines), skipped, one_at_a_time(request))


def _metric(metric: Json) -> str:
    series = next((each for each in metric["series"] if each["last"] is not None), None)
    if not series:
        return escape(metric["failed"] or " ".join(["No data.", *metric["warnings"]]))
    shift = series["shift"]
    moved = (
        f"went from {shift['before']:g} to {shift['after']:g} at {when(shift['at'])}"
        if shift
        else "no sudden shift"
    )
    count = len(metric["series"])
    return f"last {series['last']:g}; {moved}" + (f" (one of {count} series)" if count > 1 else "")
