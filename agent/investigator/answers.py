"""Which script answers which request."""

from collections.abc import Callable
from dataclasses import replace

from agent.investigator import activity, investigation, lookups, pages, status, writes
from agent.investigator.phrases import REPLIES, paragraphs
from agent.investigator.request import Request
from agent.investigator.script import CannotAnswer, Reply, Script
from core.errors import listing

MAX_AT_ONCE = 4

SCRIPTS: dict[str, Callable[[Request], Script[str]]] = {
    "overview": status.overview,
    "others": status.overview,
    "services": status.services,
    "incidents": status.incidents,
    "status": status.status,
    "severity": status.status,
    "recovered": status.status,
    "alerts": status.alerts,
    "since": status.since,
    "assignee": status.assignee,
    "holder": status.assignee,
    "owner": status.owner,
    "affected": status.affected,
    "dependencies": status.dependencies,
    "downstream": status.downstream,
    "changes": activity.changes,
    "version": activity.version,
    "waiting": activity.waiting,
    "proposal": activity.waiting,
    "tried": activity.tried,
    "who": activity.who,
    "remedy": activity.remedy,
    "catchup": activity.catchup,
    "logs": lookups.logs,
    "patterns": lookups.patterns,
    "metrics": lookups.metrics,
    "pods": lookups.pods,
    "runbook": lookups.runbook,
    "oncall": lookups.oncall,
    "contact": lookups.oncall,
    "everywhere": lookups.everywhere,
    "notes": lookups.notes,
    "note": lookups.note,
    "investigate": investigation.investigate,
    "explain": investigation.investigate,
    "doubt": investigation.doubt,
    "impact": writes.impact,
    "order": writes.order,
}


def _each(request: Request) -> Script[str]:
    """The same question of each service and incident that was named."""
    names, said = [name for name in (request.incident, request.service, *request.others) if name], []
    for name in names[:MAX_AT_ONCE]:
        incident, service = (name, "") if name.startswith("INC-") else ("", name)
        try:
            said.append(
                (yield from SCRIPTS[request.intent](replace(request, service=service, incident=incident)))
            )
        except CannotAnswer as stuck:
            said.append(str(stuck))
    rest = names[MAX_AT_ONCE:]
    return paragraphs(
        *said, f"I take {MAX_AT_ONCE} at a time, and did not look at {listing(rest)}." if rest else ""
    )


def reply_to(request: Request) -> Script[Reply]:
    if not request.further:
        return (yield from _reply(request))
    replies = []
    for each in (request, *request.further):
        try:
            replies.append((yield from _reply(each)))
        except CannotAnswer as stuck:
            replies.append(Reply(str(stuck), []))
    said = paragraphs(*dict.fromkeys(each.text for each in replies))
    return Reply(said, [button for each in replies for button in each.buttons])


def _reply(request: Request) -> Script[Reply]:
    if request.intent in REPLIES:
        return Reply(REPLIES[request.intent], [], understood=request.intent != "unprompted")
    if request.intent in pages.QUESTIONS:
        return (yield from pages.page(request))
    return Reply((yield from (_each if request.others else SCRIPTS[request.intent])(request)), [])
