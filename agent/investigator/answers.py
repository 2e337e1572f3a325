"""Which script answers which request."""

from collections.abc import Callable

from agent.investigator import investigation, lookups, writes
from agent.investigator.script import Script
from agent.investigator.understanding import Request

OFFER = """\
I follow fixed rules, and am not a language model. You can ask me:

- **What is broken?** Or the status of a service or an incident
- **Investigate** an incident or a service, or ask why it is failing and how to fix it
- **Logs**, **metrics**, **changes** or the **runbook** of a service, and **who is on call**
- **Notes** on an incident; `note:` and some text adds one
- **What would a restart affect?**
- **Restart** a service, or **resolve** an incident: I propose it, and a second person signs"""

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
REPLIES = {
    "": f"I did not understand that, and have done nothing. {OFFER}",
    "help": OFFER,
    "thanks": "All right. Ask when you need more.",
    "unprompted": "I am not sure what you are agreeing to, so I have done nothing. Tell me in full.",
    "unsupported": f"That is not something I can do, so I have done nothing. {OFFER}",
    "proposals": "I cannot sign, withdraw or look up a proposal. [Approvals](/approvals/) shows each one, who may "
    "sign it, and a button to withdraw your own. The outcome of one made here returns here.",
    "timeline": "An incident's own page, under [Incidents](/incidents/), has its timeline and a postmortem draft "
    "to download.",
    "refrain": "Understood: I will not propose that unless you tell me to. "
    "A proposal that is already waiting can be withdrawn on its page.",
}


def reply_to(request: Request) -> Script[str]:
    if request.intent in REPLIES:
        return REPLIES[request.intent]
    return (yield from SCRIPTS[request.intent](request))
