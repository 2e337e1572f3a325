"""Which script answers which request."""

from collections.abc import Callable

from agent.investigator import investigation, lookups, writes
from agent.investigator.phrases import REPLIES
from agent.investigator.script import Script
from agent.investigator.understanding import Request

SCRIPTS: dict[str, Callable[[Request], Script[str]]] = {
    "overview": lookups.overview,
    "services": lookups.services,
    "history": lookups.history,
    "status": lookups.status,
    "logs": lookups.logs,
    "patterns": lookups.patterns,
    "metrics": lookups.metrics,
    "runbook": lookups.runbook,
    "changes": lookups.changes,
    "oncall": lookups.oncall,
    "notes": lookups.notes,
    "note": lookups.note,
    "investigate": investigation.investigate,
    "explain": investigation.investigate,
    "doubt": investigation.doubt,
    "tried": writes.tried,
    "impact": writes.impact,
    "resolvable": writes.resolvable,
    "restart": writes.restart,
    "resolve": writes.resolve,
}


def reply_to(request: Request) -> Script[str]:
    if request.intent in REPLIES:
        return REPLIES[request.intent]
    return (yield from SCRIPTS[request.intent](request))
