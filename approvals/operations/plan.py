"""Several operations, signed once. Everything else reads them as `Proposal.steps`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from pydantic import Field

from accounts.models import User
from approvals.models import MAX_TITLE, PLAN
from approvals.operations.base import Arguments, Json, Known, Operation, Plan
from approvals.operations.targets import most_guarded
from core.errors import Refusal
from core.text import shorten
from masking import mask_secrets

MAX_STEPS = 10


class StepArguments(Arguments):
    action: str = Field(max_length=64)
    arguments: dict[str, Any] = Field({}, description="As for that write tool")


class PlanArguments(Arguments):
    steps: list[StepArguments] = Field(min_length=1, max_length=MAX_STEPS)


@contextmanager
def _in_step(number: int) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        refusal.detail = f"Step {number}: {refusal.detail}"
        raise


class RunPlan(Operation):
    name = PLAN
    description = "Propose several writes, run in order until one fails."
    Args = PlanArguments
    label = "a plan"

    def __init__(self, named: Callable[[str], Operation]) -> None:
        self._named = named

    def parse_steps(self, args: PlanArguments) -> list[tuple[Operation, Any]]:
        """Each operation with its arguments. This reads no records."""
        parsed = []
        for number, step in enumerate(args.steps, 1):
            with _in_step(number):
                operation = self._named(step.action)
                if operation is self or not operation.is_write:
                    raise Refusal("invalid", f"{step.action} cannot be a step of a plan.")
                parsed.append((operation, operation.parse(step.arguments)))
        return parsed

    def look(self, user: User, args: PlanArguments) -> Json:
        seen = []
        for number, (operation, given) in enumerate(self.parse_steps(args), 1):
            with _in_step(number):
                seen.append(operation.look(user, given))
        return {"steps": seen}

    def plan(self, user: User, args: PlanArguments, known: Known) -> Plan:
        steps: list[tuple[str, Plan]] = []
        for number, (operation, given) in enumerate(self.parse_steps(args), 1):
            with _in_step(number):
                so_far = Known(known.seen["steps"][number - 1], tuple(steps))
                steps.append((operation.name, operation.plan(user, given, so_far)))
        plans = [plan for _, plan in steps]
        numbered = list(enumerate(plans, 1))
        titles = [plans[0].title, *(plan.title[0].lower() + plan.title[1:] for plan in plans[1:])]
        service = most_guarded(plan.service for plan in plans if plan.service)
        # It belongs to no incident that has other readers than it has.
        alike = [one for one in plans if one.service and one.service.restricted] or plans
        return Plan(
            arguments={"steps": [{"action": action, "arguments": plan.arguments} for action, plan in steps]},
            title=shorten(", then ".join(titles), MAX_TITLE),
            target=shorten(", ".join(dict.fromkeys(plan.target for plan in plans)), MAX_TITLE),
            how="\n\n".join(f"{number}. {plan.title}\n{plan.how}" for number, plan in numbered),
            facts={"steps": list(map(_shown, plans))},
            service=service,
            incident=next((plan.incident for plan in alike if plan.incident), None),
            reads={subject: how for plan in plans for subject, how in plan.reads.items()},
            cautions=[f"Step {number}: {one}" for number, plan in numbered for one in plan.cautions],
        )


def _shown(plan: Plan) -> Json:
    """The fields of a `Step` that the arguments do not hold."""
    return {
        "title": plan.title,
        "target": plan.target,
        "how": mask_secrets(plan.how),
        "facts": plan.facts,
        "service": plan.service.pk if plan.service else None,
        "incident_id": plan.incident.pk if plan.incident else None,
    }
