"""A conversation's records, as they stand when the agent speaks."""

from agent.chat import queries
from agent.checking.records import Records, Result, Write
from agent.models import Turn
from agent.tools import registry
from approvals.models import Proposal, Status
from approvals.review.steps import progress
from incidents.queries import services


def has_run(proposal: Proposal) -> bool:
    """A restart that left its service down has failed, and has still happened."""
    if proposal.status == Status.FAILED:
        return any(run.acted for run in proposal.executions.all())
    return proposal.status == Status.SUCCEEDED


def gather(turn: Turn, about_to_call: list[str]) -> Records:
    calls = list(queries.calls(turn.conversation_id).prefetch_related("proposal__executions"))
    proposals = [call.proposal for call in calls if call.proposal]
    writes = [Write(one.action, one.target, one.status, has_run(one)) for one in proposals]
    writes += [
        Write(one.step.action, one.step.target, one.status, one.status == Status.SUCCEEDED)
        for plan in proposals
        if plan.is_plan
        for one in progress(plan)
    ]
    # "I have proposed it", in the very reply that does, is true by the time that anyone reads it.
    writes += [
        Write(name, "", Status.PENDING)
        for name in about_to_call
        if name in registry.tools and registry.tools[name].is_write
    ]
    told = list(turn.conversation.turns.filter(pk__lte=turn.pk).values_list("text", flat=True))
    return Records(
        results=[Result(call.tool, call.arguments, call.result or {}) for call in calls],
        writes=writes,
        told=[*told, turn.conversation.incident.id] if turn.conversation.incident else told,
        services=frozenset(services(turn.viewer, retired=True).values_list("name", flat=True)),
    )
