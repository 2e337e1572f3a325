"""How far each step of a proposal has got."""

from dataclasses import dataclass

from approvals.models import RAN, Proposal, Status, Step

SKIPPED = "skipped"


@dataclass(frozen=True)
class Progress:
    step: Step
    status: str  # pending, running, succeeded, failed, unknown or skipped
    outcome: str = ""
    output: str = ""


def progress(proposal: Proposal) -> list[Progress]:
    runs = {run.step: run for run in proposal.executions.all()}
    if proposal.status in RAN and not runs:  # a change within Seconder, made with its signature
        return [Progress(proposal.steps[0], proposal.status, proposal.outcome)]
    unbegun = Status.PENDING if proposal.is_under_way and not proposal.stopped else SKIPPED
    return [
        Progress(step, run.status, run.outcome, run.output)
        if (run := runs.get(step.number)) and run.status
        else Progress(step, unbegun)
        for step in proposal.steps
    ]


def can_be_stopped(proposal: Proposal) -> bool:
    is_signed = proposal.is_plan and proposal.status in (Status.APPROVED, Status.RUNNING)
    return is_signed and progress(proposal)[-1].status == Status.PENDING
