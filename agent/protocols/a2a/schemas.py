"""A task in the protocol's JSON. What was proposed and done comes from records, never from the model."""

from dataclasses import asdict
from datetime import datetime

from agent.chat import queries
from agent.checking import provenance
from agent.models import Answer, Task, Turn
from agent.protocols.a2a import tasks
from agent.protocols.jsonrpc import Json
from approvals.models import Proposal, Status
from core.text import digest

MAX_ANSWERS = 50  # the latest; the conversation has them all


def _time(moment: datetime) -> str:
    return f"{moment:%Y-%m-%dT%H:%M:%S.%fZ}"


def _message(task: Task, id_: str, role: str, parts: list[Json]) -> Json:
    return {"messageId": id_, "taskId": str(task.pk), "contextId": task.context, "role": role, "parts": parts}


def _answer_text(answer: Answer) -> str:
    """With its warnings, which a client that reads only text must not miss."""
    return "\n\n".join([answer.text, *(f"Warning: {warning}" for warning in answer.warnings)])


def _artifact(answer: Answer) -> Json:
    return {
        "artifactId": f"answer-{answer.pk}",
        "name": "answer",
        "parts": [{"text": _answer_text(answer), "mediaType": "text/markdown"}],
        "metadata": {
            "author": answer.model,
            "warnings": answer.warnings,
            "record": asdict(provenance.for_answer(answer)),
        },
    }


def _history(task: Task, turn: Turn) -> list[Json]:
    asked = [_message(task, turn.key, "ROLE_USER", [{"text": turn.text}])] if turn.text else []
    return asked + [
        _message(task, f"answer-{answer.pk}", "ROLE_AGENT", [{"text": _answer_text(answer)}])
        for answer in turn.answers.all()
    ]


def _sentence(proposal: Proposal, url: str) -> str:
    if proposal.status == Status.PENDING:
        return (
            f"Proposal {proposal} waits for a signature, which no message can give. A person decides at {url}"
        )
    return " ".join(filter(None, [f"Proposal {proposal}: {proposal.status}.", proposal.outcome, url]))


def _status(task: tasks.TaskWithProgress, last: Turn, site: str) -> Json:
    lines = [last.notice] if last.notice else []
    listed = []
    for proposal in tasks.proposals(task):
        url = site + proposal.get_absolute_url()
        lines.append(_sentence(proposal, url))
        listed.append(
            {
                "id": str(proposal.pk),
                "action": proposal.action,
                "arguments": proposal.arguments,
                "status": proposal.status,
                "outcome": proposal.outcome,
                "expiresAt": _time(proposal.expires_at),
                "url": url,
            }
        )
    status: Json = {"state": task.state, "timestamp": _time(task.changed_at)}
    if lines:
        parts: list[Json] = [{"text": "\n".join(lines)}]
        if listed:
            parts.append({"data": {"proposals": listed}})
        status["message"] = _message(
            task, f"status-{digest([str(task.pk), parts])[:32]}", "ROLE_AGENT", parts
        )
    return status


def task(task: tasks.TaskWithProgress, site: str, *, history: int | None, artifacts: bool = True) -> Json:
    """Its state was read first, so an ended one is never sent without its answer."""
    its_turns = list(queries.turns(task.conversation).filter(task=task))
    answers = [answer for turn in its_turns for answer in turn.answers.all()]
    messages = [message for turn in its_turns for message in _history(task, turn)]
    kept = MAX_ANSWERS if history is None else min(history, MAX_ANSWERS)
    result: Json = {
        "id": str(task.pk),
        "contextId": task.context,
        "status": _status(task, its_turns[-1], site),
        "metadata": {"conversationUrl": site + task.conversation.get_absolute_url()},
    }
    if artifacts:
        result["artifacts"] = [_artifact(answer) for answer in answers[-MAX_ANSWERS:]]
    if kept:
        result["history"] = messages[-kept:]
    return result
