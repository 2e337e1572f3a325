"""Scripts about what was done, and what waits: changes, versions and proposals."""

from dataclasses import replace
from datetime import datetime

from agent.investigator import lookups, status
from agent.investigator.phrases import (
    cite,
    count,
    failed,
    incident_line,
    listed,
    paragraphs,
    proposal_link,
    status_line,
    when,
)
from agent.investigator.reading.periods import HOUR
from agent.investigator.reading.questions import ACTIONS
from agent.investigator.reading.records import is_called, mentions
from agent.investigator.request import Request
from agent.investigator.scope import (
    EVER,
    incident_of,
    need,
    of_kind,
    period_of,
    scope_of,
    service_of,
    unresolved,
)
from agent.investigator.script import Json, Script, ask, call, one
from approvals.models import RAN
from core.errors import listing
from core.text import shorten
from core.web.markdown import escape

FEW = 3
EFFECTS = {
    "helped": "It helped.",
    "no_change": "It made no difference.",
    "worse": "It made things worse.",
    "unclear": "Whether it helped is unclear.",
}


def _change(change: Json) -> str:
    what = escape(f"{change['kind']} {change['version']} {shorten(change['summary'], 200)}")
    by = f", by {escape(change['author'])}" if change["author"] else ""
    return f"**{change['service']}**: {what}{by}, {when(change['time'])}"


def _wanted(request: Request, found: Json) -> list[Json]:
    rows = [each for each in found.get("changes", []) if is_called(each["author"], request.person)]
    rows = [each for each in rows if mentions(each["summary"], request.values.get("SUMMARY", ""))]
    if version := request.values.get("VERSION"):
        return [each for each in rows if each["version"].lower().lstrip("v") == version.lstrip("v")]
    return of_kind(rows, request.change_kind) if request.change_kind else list(rows)


def changes(request: Request) -> Script[str]:
    scope, period = (yield from scope_of(request)), (yield from period_of(request))
    picks_one = request.has("latest", "when", "earlier", "LIMIT", "VERSION", "PERSON", "SUMMARY")
    is_open_ended = picks_one and not period
    found = yield from need("list_changes", **scope, **({"since": EVER} if is_open_ended else period))
    rows, kind = (
        _wanted(request, found),
        {"config": "configuration change"}.get(request.change_kind, request.change_kind),
    )
    where = "".join(f" to **{name}**" for name in scope.values())
    where += f" by {escape(request.person)}" if request.person else ""
    where += f" mentioning “{escape(request.text)}”" if request.has("SUMMARY") else ""
    where += (
        ""
        if is_open_ended
        else f" in that time ({request.period})"
        if period
        else f" since {when(found['since'])}"
    )
    where += f", among the last {len(found['changes'])} changes" if found["truncated"] else ""
    if rows:
        lead = f"{count(len(rows), kind or 'change', past=True)} reported{where}, the newest first: {cite(found)}"
        return paragraphs(lead, listed([*map(_change, rows[: request.limit])]))
    said = f"No {kind or 'change'} was reported{where}. {cite(found)} {found['note']}".strip()
    if is_open_ended or found["note"] or found["truncated"]:
        return said
    before = yield from one("list_changes", **scope, since=EVER, until=found["since"])
    return paragraphs(
        said,
        *(f"The last before that: {_change(each)}. {cite(before)}" for each in _wanted(request, before)[:1]),
    )


def version(request: Request) -> Script[str]:
    name = yield from service_of(request)
    found = yield from need("list_changes", service=name, since=EVER)
    if not (releases := of_kind(found["changes"], "deploy")):
        among = f" among its last {len(found['changes'])} changes" if found["truncated"] else ""
        return f"The version of **{name}** is not known: no deploy of it is on record{among}. {cite(found)}"
    last, *earlier = releases
    if not last["version"]:
        return f"The version of **{name}** is not known: its last {last['kind']} names none. {cite(found)}"
    by = f" by {escape(last['author'])}" if last["author"] else ""
    before = next((each["version"] for each in earlier if each["version"] not in ("", last["version"])), "")
    said = f"**{name}** runs **{escape(last['version'])}**, going by a {last['kind']}{by} at {when(last['time'])}."
    return said + (f" Before that it ran {escape(before)}." if before else "") + f" {cite(found)}"


def _proposals(request: Request) -> Script[Json]:
    if "PROPOSAL" in request.values:
        found = yield from need("list_proposals")
        named = [each for each in found["proposals"] if each["number"] == int(request.values["PROPOSAL"])]
        return found | {"proposals": named}
    scope = {"service": request.service} if request.service else {"incident_id": request.incident}
    found = yield from need("list_proposals", **{key: value for key, value in scope.items() if value})
    wanted = ACTIONS.get(request.verb)
    rows = [each for each in found["proposals"] if not wanted or wanted in each["actions"]]
    return found | {"proposals": [each for each in rows if _took_part(request.person, each)]}


def _took_part(person: str, proposal: Json) -> bool:
    names = (proposal["asked_by"], *proposal["signed_by"], *proposal["refused_by"])
    return any(is_called(name, person) for name in names)


def _proposal(proposal: Json) -> str:
    link = proposal_link(proposal["number"], f"#{proposal['number']} {escape(proposal['title'])}")
    people = [
        f"{what} by {escape(listing(names))}"
        for what, names in (
            ("asked for", [proposal["asked_by"]]),
            ("signed", proposal["signed_by"]),
            ("refused", proposal["refused_by"]),
        )
        if names
    ]
    state = "waits for a signature" if proposal["status"] == "pending" else proposal["status"]
    time = when(proposal["ended_at"] or proposal["created_at"])
    return f"{link}: {state}; {', '.join(people)}; {time}. {EFFECTS.get(proposal['effect'], '')}".strip()


def _waiting(found: Json) -> list[Json]:
    rows = (each for each in found["proposals"] if each["status"] in ("pending", "unknown"))
    return sorted(rows, key=lambda each: not each["yours_to_decide"])


def waiting(request: Request) -> Script[str]:
    found = yield from _proposals(request)
    if "PROPOSAL" in request.values or request.has("past", "through") or request.verb:
        rows = sorted(found["proposals"], key=lambda each: -each["number"])
        lead = "The latest proposals:" if rows else "I found no such proposal among the latest."
        return paragraphs(f"{lead} {cite(found)}", listed([*map(_proposal, rows[:FEW])]))
    rows = _waiting(found)
    yours = sum(each["yours_to_decide"] for each in rows)
    share = f" You can decide {yours or 'none'}; each one's page says who else can." if rows else ""
    listed_ = yield from one("list_incidents")
    held = [each["id"] for each in unresolved(listed_) if each["assignee"] == request.asker]
    return paragraphs(
        f"{count(len(rows), 'proposal')} waiting.{share} {cite(found)}",
        listed([*map(_proposal, rows)]),
        f"Assigned to you: {listing(held)}. {cite(listed_)}" if held else "",
    )


def _within(rows: list[Json], period: Json) -> list[Json]:
    start, end = period.get("since", "")[:19], period.get("until", "9999")[:19]
    return [each for each in rows if start <= (each["ended_at"] or each["created_at"])[:19] <= end]


def tried(request: Request) -> Script[str]:
    """Answers "did it work?", "who restarted it?" and "what have we tried?"."""
    found, period = (yield from _proposals(request)), (yield from period_of(request))
    rows = sorted(_within(found["proposals"], period), key=lambda each: -each["number"])
    ran = [each for each in rows if each["status"] in RAN]
    if request.has("work") and ran and ran[0] is rows[0]:
        unknown = "It failed." if ran[0]["status"] == "failed" else "Whether it helped is not known yet."
        lead = f"**{EFFECTS.get(ran[0]['effect'], unknown)}** {_proposal(ran[0] | {'effect': None})} {cite(found)}"
        rows = []
    else:
        what = "Nothing of the kind" if request.verb or request.person else "Nothing"
        lead = (
            f"The latest first: {cite(found)}" if ran else f"{what} has run through Seconder. {cite(found)}"
        )
    said = [lead, listed([*map(_proposal, rows)])]
    if request.verb in ("restart", "rollback", "scale"):
        reported = yield from one("list_changes", **(yield from scope_of(request)), **period)
        last = of_kind(reported.get("changes", []), request.verb)[:1]
        said += [
            f"Last reported: {_change(each)}. {cite(reported)}"
            for each in last
            if not request.has("work") or not ran
        ]
    if request.service or (request.incident and request.has("work")):
        now = yield from one("get_service_status", name=(yield from service_of(request)))
        said.append(failed(now) if "error" in now else status_line(now))
    return paragraphs(*said)


def who(request: Request) -> Script[str]:
    """Answers "who did that?" with the last change, which a run through Seconder also is."""
    found = yield from need("list_changes", **(yield from scope_of(request)), since=EVER)
    if not found["changes"]:
        return f"No change is on record. {cite(found)}"
    last = found["changes"][0]
    lead = (
        f"**{escape(last['author'])}** made the last change."
        if last["author"]
        else "The last change names no author."
    )
    return f"{lead} {_change(last)}. {cite(found)}"


def remedy(request: Request) -> Script[str]:
    """How an incident ended. Asked of an open one, how the last on its service did."""
    id_ = (yield from incident_of(request)) if request.period else request.incident
    read = (yield from need("get_incident", incident_id=id_)) if id_ else {}
    incident, lead = read.get("incident"), ""
    if not incident or incident["status"] != "resolved":
        lead = f"{incident['id']} is still open. " if incident else ""
        read = yield from need("list_incidents", status="resolved", **(yield from scope_of(request)))
        if not read["incidents"]:
            return f"{lead}No earlier incident is on record there. {cite(read)}"
        incident, lead = read["incidents"][0], f"{lead}The last before it was " if lead else "The last was "
    about = replace(request, incident=incident["id"], service="", verb="")
    found = yield from _proposals(about)
    ran = [_proposal(each) for each in reversed(found["proposals"]) if each["status"] in RAN]
    during = {"since": incident["opened_at"], "until": incident["resolved_at"] or incident["opened_at"]}
    changed = (
        (yield from one("list_changes", service=incident["service"], **during))
        if incident["service"] and not ran
        else {}
    )
    done = ran or [*map(_change, changed.get("changes", []))]
    said = "This was done while it lasted:" if done else "No action or change is on record for it."
    notes = yield from lookups.latest_notes(incident["id"])
    summary = (
        ""
        if notes or not incident["summary"]
        else f"Its summary: {escape(shorten(incident['summary'], 400))}"
    )
    return paragraphs(
        f"{lead}{incident_line(incident)}. {cite(read)} {said} {cite(found, changed)}",
        listed(done),
        notes,
        summary,
    )


def timeline(incident: Json) -> Script[str]:
    """Its main events, from an hour before it was opened."""
    id_, name, opened, ended = (incident[key] for key in ("id", "service", "opened_at", "resolved_at"))
    during = {"since": (datetime.fromisoformat(opened) - HOUR).isoformat()} | (
        {"until": ended} if ended else {}
    )
    changed = (yield from one("list_changes", service=name, **during)) if name else {}
    proposed, noted = yield from ask(
        call("list_proposals", incident_id=id_), call("recall_incident_context", incident_id=id_)
    )
    marks = [
        (opened, f"{id_} was opened"),
        (incident["acknowledged_at"], "It was acknowledged"),
        (ended, "It was resolved"),
        *((each["started_at"], f"Alert {escape(each['name'])} began") for each in incident["alerts"]),
        *(
            (each["time"], escape(f"{each['author']} noted: {shorten(' '.join(each['text'].split()), 200)}"))
            for each in noted.get("notes", [])
        ),
    ]
    events = [(time, f"{text}, {when(time)}") for time, text in marks if time]
    events += [(each["time"], _change(each)) for each in changed.get("changes", [])]
    events += [(each["created_at"], _proposal(each)) for each in proposed.get("proposals", [])]
    events.sort(key=lambda event: datetime.fromisoformat(event[0]))
    return paragraphs(
        f"The oldest first: {cite(changed, proposed, noted)}", listed([text for _, text in events])
    )


def catchup(request: Request) -> Script[str]:
    period = yield from period_of(request)
    if request.service and not period:
        found = yield from need("get_service_status", name=request.service)
        if len(found["open_incidents"]) == 1:
            request = replace(request, incident=found["open_incidents"][0]["id"], service="")
    state = yield from (status.incidents if period and not request.incident else status.status)(request)
    state = state.partition("\n\nSay “")[0]
    proposals = yield from _proposals(request)
    rows = (
        _within(proposals["proposals"], period)[:FEW] if request.incident or period else _waiting(proposals)
    )
    scope = {"service": request.service} if request.service else {}
    changed = yield from one("list_changes", **scope, **(period or {"since": "24h"}))
    last = [*map(_change, changed.get("changes", [])[:FEW])]
    return paragraphs(
        state,
        *([f"**Proposals** {cite(proposals)}", listed([*map(_proposal, rows)])] if rows else []),
        *([f"**Latest changes** {cite(changed)}", listed(last)] if last else []),
        (yield from lookups.latest_notes(request.incident)) if request.incident else "",
    )
