"""The line under an answer. It is made from the database's rows, never by a model."""

import re
from dataclasses import dataclass, field

from agent.checking.gathering import has_run
from agent.models import Answer, ToolCall
from agent.tools import registry
from approvals.models import Proposal, Status
from core.text import shorten

SUBJECTS = ("service", "name", "incident_id", "slug")
_READING_VERB = re.compile(r"^(?:get|list|search|summarize|query|load|recall)_")


@dataclass
class Provenance:
    read: list[str] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)
    proposed: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    line: str = ""


def _subject(call: ToolCall) -> str:
    return shorten(next((str(call.arguments[key]) for key in SUBJECTS if call.arguments.get(key)), ""), 60)


def _label(tool: str, details: list[str]) -> str:
    said = ", ".join(dict.fromkeys(filter(None, details)))
    return _READING_VERB.sub("", tool).replace("_", " ") + (f" ({said})" if said else "")


def _calls(answer: Answer) -> list[ToolCall]:
    """Its turn's, up to the next answer: a reply's text is stored before the calls that came with it."""
    turn = answer.turn
    following = next((one.created_at for one in turn.answers.all() if one.pk > answer.pk), None)
    own = [call for call in turn.calls.all() if not call.parent_id]
    return [
        *filter(None, [turn.resumes]),
        *(call for call in own if not following or call.created_at < following),
    ]


def _add_proposal(provenance: Provenance, proposal: Proposal) -> None:
    entry = f"{proposal.title} (#{proposal.pk}, {proposal.status})"
    provenance.proposed.append(entry)
    if proposal.status == Status.FAILED:
        provenance.failed.append(entry)
    if has_run(proposal):
        provenance.changed.append(entry)
    elif proposal.status in (Status.RUNNING, Status.UNKNOWN):
        provenance.changed.append(f"perhaps {entry}")


def for_answer(answer: Answer) -> Provenance:
    provenance, calls = Provenance(), _calls(answer)
    for proposal in dict.fromkeys(call.proposal for call in calls if call.proposal):
        _add_proposal(provenance, proposal)
    reads: dict[str, list[str]] = {}
    for call in (call for call in calls if not call.proposal_id):
        tool = registry.tools.get(call.tool)
        if call.code:
            provenance.failed.append(_label(call.tool, [_subject(call), call.code.replace("_", " ")]))
        elif tool and tool.manifest.side_effect == "annotate" and call.ended_at:
            provenance.changed.append(_label(call.tool, [_subject(call)]))
        elif call.ended_at and call.created_at < answer.created_at:  # a later read is not what it rests on
            reads.setdefault(_READING_VERB.sub("", call.tool), []).append(_subject(call))
    provenance.read = [_label(name, subjects) for name, subjects in reads.items()]
    provenance.failed = list(dict.fromkeys(provenance.failed))
    parts = {
        "Read": provenance.read or ["nothing new" if answer.calls_before else "nothing"],
        "Failed": provenance.failed,
        "Proposed": provenance.proposed,
        "Changed": provenance.changed or ["nothing"],
    }
    provenance.line = " ".join(f"{name}: {', '.join(items)}." for name, items in parts.items() if items)
    return provenance
