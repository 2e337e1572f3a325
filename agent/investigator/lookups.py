"""Scripts that look one thing up: on-call, logs, metrics, pods, runbooks and notes."""

import re
from datetime import datetime

from django.utils import timezone

from agent.investigator.phrases import (
    MAX_LISTED,
    bullets,
    cite,
    count,
    failed,
    listed,
    paragraphs,
    quotation,
    runbook_link,
    when,
)
from agent.investigator.reading.records import is_called
from agent.investigator.request import Request
from agent.investigator.scope import EVER, incident_of, need, of_kind, period_of, scope_of, service_of
from agent.investigator.script import CannotAnswer, Json, Script, ask, call, one
from core.errors import listing
from core.text import shorten
from core.web.markdown import code_block, escape

LOG_LINES, MAX_LINES = 10, 100
MAX_SWEPT = 6  # services whose logs are read for one answer
# How a measure shows in the name of a service's metric.
_IN_NAMES = {
    "latency": r"latenc|duration|p\d\d",
    "errors": "err|fail|5xx",
    "traffic": "request|rps|qps|traffic|throughput",
    "memory": "mem|rss|heap",
}


def _moment(request: Request) -> Json:
    """The one that stands for a period: now if that is within it, or else its middle."""
    if not request.period:
        return {}
    start, end = request.period.since, request.period.until
    if start and end and start <= timezone.now() < end:
        return {}
    at = start + (end - start) / 2 if start and end else start or end
    return {"at": at.isoformat()} if at else {}


def oncall(request: Request) -> Script[str]:
    named, moment = (yield from scope_of(request)), _moment(request)
    found = yield from need("get_oncall_schedule", **named, **moment)
    scope = "".join(f" for **{name}**" for name in named.values())
    if not found["loaded_until"]:
        return f"No on-call schedule is loaded{scope}. {cite(found)}"
    scope += f" at {when(found['at'])}" if moment else " now"
    if request.person:
        return f"{_of_a_person(request.person, found, scope)} {cite(found)}"
    now = [f"{_shift(each)}, until {when(each['ends_at'])}" for each in found["now"]]
    upcoming = [f"{_shift(each)}, from {when(each['starts_at'])}" for each in found["next"]]
    present = (
        paragraphs(f"On call{scope}: {cite(found)}", listed(now))
        if now
        else f"Nobody is on call{scope}. {cite(found)}"
    )
    following = paragraphs("Next:", listed(upcoming)) if upcoming else "No later shift is loaded."
    return (
        paragraphs(following, present)
        if request.has("next")
        else paragraphs(present, "" if now and not request.has("when") else following)
    )


def _of_a_person(person: str, found: Json, scope: str) -> str:
    now, later = (
        [each for each in found[key] if is_called(each["person"], person)] for key in ("now", "next")
    )
    said = [f"{_shift(each)} is on call{scope}, until {when(each['ends_at'])}." for each in now[:MAX_LISTED]]
    if not now:
        others = f" On call: {listing(map(_shift, found['now']))}." if found["now"] else ""
        said = [f"**{escape(person)}** is not on call{scope}.{others}"]
    return " ".join(said + [f"Next: {_shift(each)}, from {when(each['starts_at'])}." for each in later[:1]])


def _shift(shift: Json) -> str:
    details = ", ".join(filter(None, [shift["role"], shift["service"] or shift["team"], shift["contact"]]))
    return f"**{escape(shift['person'])}**" + (f" ({escape(details)})" if details else "")


def _searched(found: Json) -> str:
    return escape(" ".join([found["searched"], *found["left_out"]]))


def logs(request: Request) -> Script[str]:
    name = yield from service_of(request)
    limit = min(request.limit or LOG_LINES * (3 if request.has("else", "all") else 1), MAX_LINES)
    filters = {"level": request.level, "query": "memory" if request.text == "oom" else request.text[:500]}
    filters = {key: value for key, value in filters.items() if value} | (yield from period_of(request))
    found = yield from need(
        "search_service_logs", service=name, limit=MAX_LINES if request.has("count") else limit, **filters
    )
    if not found["lines"]:
        return f"No lines of **{name}** match. {_searched(found)} {cite(found)}"
    lead = f"From the log of **{name}**, the newest first: {cite(found)}"
    if request.has("count"):
        lead = f"{count(len(found['lines']), 'matching line', at_least=found['truncated'])} there. {lead}"
    more = " There are more." if found["truncated"] or found["lines"][limit:] else ""
    return paragraphs(lead, code_block("\n".join(found["lines"][:limit])), _searched(found) + more)


def everywhere(request: Request) -> Script[str]:
    """The commonest error of each service, the unhealthy ones first."""
    services, period = (yield from need("list_services")), (yield from period_of(request))
    names = [each["name"] for each in services["services"]]
    read = yield from ask(
        *(call("summarize_service_logs", service=name, **period) for name in names[:MAX_SWEPT])
    )
    lines, clean, unread = [], list[str](), list[str]()
    for name, found in zip(names, read, strict=False):
        rows = [each for each in found.get("patterns", []) if each["level"] in ("error", "critical")]
        if rows:
            lines.append(f"**{name}** {cite(found)}: {_pattern(max(rows, key=lambda each: each['count']))}")
        else:
            (unread if "error" in found else clean).append(name)
    unread += names[MAX_SWEPT:]
    return paragraphs(
        f"{count(len(lines), 'service')} on record with errors. {cite(services)}",
        bullets(lines),
        f"None found in {listing(clean)}." if clean else "",
        f"I did not read the logs of {listing(unread)}." if unread else "",
    )


def patterns(request: Request) -> Script[str]:
    name = yield from service_of(request)
    found = yield from need("summarize_service_logs", service=name, **(yield from period_of(request)))
    levels = {"error": ("error", "critical"), "warning": ("warning", "error", "critical")}.get(request.level)
    rows = [each for each in found["patterns"] if not levels or each["level"] in levels]
    rows = [each for each in rows if each["new"] is not False] if request.has("new") else rows
    rows = [each for each in rows if request.text.lower() in each["example"].lower()]
    what = f"{'new ' if request.has('new') else ''}{request.level or 'line'}"
    what = f"“{escape(request.text)}” {what}" if request.text else what
    if not rows:
        return f"The log of **{name}** has no {what}s to summarise. {_searched(found)} {cite(found)}"
    total, starts = sum(each["count"] for each in rows), [each["first"] for each in rows if each["first"]]
    cut = (
        "at least "
        if found["left_out"] or (found["truncated"] and len(rows) == len(found["patterns"]))
        else ""
    )
    first = f", the first at {when(min(starts))}" if starts and request.has("when", "start") else ""
    lead = f"The log of **{name}** has {cut}{total:,} {what}{'s' if total > 1 else ''}{first}. By kind: {cite(found)}"
    if request.has("SEQUENCE") and starts:
        lead = paragraphs((yield from _sequence(name, request.values["SEQUENCE"], rows)), lead)
    return paragraphs(lead, listed([*map(_pattern, rows[: request.limit])]), _searched(found))


def _sequence(name: str, kind: str, patterns: list[Json]) -> Script[str]:
    """Whether the commonest of these lines began before the last change of that kind."""
    found = yield from need("list_changes", service=name, since=EVER)
    if not (changes := of_kind(found["changes"], kind)):
        return f"No {kind} of **{name}** is on record. {cite(found)}"
    first = max((each for each in patterns if each["first"]), key=lambda each: each["count"])["first"]
    changed = changes[0]["time"]
    side = "Before" if datetime.fromisoformat(first) < datetime.fromisoformat(changed) else "After"
    return (
        f"**{side}.** The last {kind} was at {when(changed)}, and the first of the commonest kind "
        f"in the lines that I read at {when(first)}. {cite(found)}"
    )


def _pattern(pattern: Json) -> str:
    facts = [
        pattern["new"] and "**new**",
        pattern["level"],
        pattern["first"] and f"first at {when(pattern['first'])}",
    ]
    said = ", ".join([f"{pattern['count']:,} ×", *filter(None, facts)]).replace("×,", "×")
    return f"{said}\n{code_block(pattern['example'])}"


def _is_of(metric: str, measure: str) -> bool:
    return bool(re.search(_IN_NAMES.get(measure, re.sub(r"[\W_]+", ".", measure)), metric, re.IGNORECASE))


def metrics(request: Request) -> Script[str]:
    name = yield from service_of(request)
    found = yield from need("query_metrics", service=name, **(yield from period_of(request)))
    rows, names = found["metrics"], [each["name"] for each in found["metrics"]] + found["not_queried"]
    skipped = f"Not queried: {escape(listing(found['not_queried']))}." if found["not_queried"] else ""
    if request.measures:
        wanted = [each for each in names if any(_is_of(each, measure) for measure in request.measures)]
        lacking = [
            measure for measure in request.measures if not any(_is_of(each, measure) for each in names)
        ]
        rows = [each for each in rows if each["name"] in wanted]
        for query in (each for each in wanted if each in found["not_queried"]):
            rows += (
                yield from need("query_metrics", service=name, query=query, **(yield from period_of(request)))
            )["metrics"]
        skipped = (
            f"**{name}** has no metric for {listing(lacking)}. It has {escape(listing(names))}."
            if lacking
            else ""
        )
        if not rows:
            return f"{skipped} {cite(found)}"
    lines = [f"{escape(each['name'])}: {_metric(each)}" for each in rows]
    return paragraphs(
        f"Metrics of **{name}** since {when(found['since'])}: {cite(found)}", bullets(lines), skipped
    )


def pods(request: Request) -> Script[str]:
    name = yield from service_of(request)
    found = yield from need("get_pods", service=name)
    lines = [
        escape(f"{each['name']}: {each['phase']}, restarts: {each['restarts']}. {each['problem'] or ''}")
        for each in found["pods"]
    ]
    lead = f"{found['ready']} of the {found['total']} pods of **{name}** are ready. {cite(found)}"
    return paragraphs(lead, listed(lines, more=found["truncated"]))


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


def find_runbook(slugs: list[str | None], symptoms: str) -> Script[tuple[Json, bool]]:
    """The first of these that exists, or else the closest match; and whether it is only a match."""
    for slug in filter(None, dict.fromkeys(slugs)):
        found = yield from one("get_runbook", slug=slug)
        if "error" not in found:
            return found, False
    matches = yield from one("search_runbooks", query=shorten(symptoms, 2000))
    if not matches.get("runbooks"):
        return {"error": "No runbook matches.", **matches}, True
    return (yield from one("get_runbook", slug=matches["runbooks"][0]["slug"])), True


def runbook(request: Request) -> Script[str]:
    name, slugs, symptoms = request.service, [], f"{request.text} {request.service}".strip()
    if request.incident and not request.text:
        incident = (yield from need("get_incident", incident_id=request.incident))["incident"]
        name, slugs, symptoms = name or incident["service"], [incident["runbook"]], incident["title"]
    if name and not request.text:
        found = yield from need("get_service_status", name=name)
        slugs += [found["service"]["runbook"], *(each["runbook"] for each in found["open_incidents"])]
    if not symptoms:
        return "Which runbook? Name a service, an incident or a symptom, as in: runbook for a full disk."
    found, guessed = yield from find_runbook(slugs, symptoms)
    if "error" in found:
        return failed(found)
    book = found["runbook"]
    rest = "That is only its beginning. The link has the rest." if book["truncated"] else ""
    lead = "The closest match is" if guessed else "The runbook is"
    return paragraphs(
        f"{lead} {runbook_link(book)}:", quotation(book["body"]), f"{rest} {cite(found)}".strip()
    )


def _note(note: Json) -> str:
    return f"{escape(note['author'])}, {when(note['time'])}:\n{quotation(escape(note['text']))}"


def latest_notes(id_: str) -> Script[str]:
    found = yield from one("recall_incident_context", incident_id=id_)
    lines = [_note(each | {"text": shorten(each["text"], 400)}) for each in found.get("notes", [])[:2]]
    return paragraphs(f"**Latest notes** {cite(found)}", bullets(lines)) if lines else ""


def notes(request: Request) -> Script[str]:
    id_ = yield from incident_of(request)
    found = yield from need("recall_incident_context", incident_id=id_)
    lines = [_note(each) for each in found["notes"] if is_called(each["author"], request.person)]
    if not lines:
        by = f" by {escape(request.person)} among its latest" if found["notes"] else ""
        return f"**{id_}** has no notes{by}. {cite(found)} To add one, write `note:` and then its text."
    return paragraphs(
        f"Notes on **{id_}**, the newest first: {cite(found)}", listed(lines, more=found["truncated"])
    )


def note(request: Request) -> Script[str]:
    if not request.text:
        return "What should the note say? Write `note:` and then its text."
    try:
        id_ = yield from incident_of(request)
        saved = yield from need("save_incident_note", incident_id=id_, text=request.text)
    except CannotAnswer as stuck:
        return f"The note is not saved. {stuck}"
    return paragraphs(
        f"The note is saved on **{id_}**: {cite(saved)}", quotation(escape(saved["note"]["text"]))
    )
