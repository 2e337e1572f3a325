"""The writes that can be proposed, by name."""

from approvals.models import Step
from approvals.operations.base import Operation
from approvals.operations.plan import RunPlan
from approvals.operations.resolve import ResolveIncident
from approvals.operations.restart import RestartService
from approvals.operations.rollback import RollbackService
from approvals.operations.scale import ScaleService
from approvals.operations.silence import SilenceAlerts
from approvals.operations.terminate import TerminateDatabaseSession
from core.errors import NotFound, listing
from core.text import quote
from incidents.models import Service


def named(name: str) -> Operation:
    if name not in registry:
        raise NotFound(f"There is no action {quote(name)}. Actions: {listing(sorted(registry))}.")
    return registry[name]


registry: dict[str, Operation] = {
    operation.name: operation
    for operation in (
        RestartService(),
        RollbackService(),
        ScaleService(),
        TerminateDatabaseSession(),
        SilenceAlerts(),
        ResolveIncident(),
        RunPlan(named),
    )
}


def services_of(step: Step) -> list[Service]:
    if operation := registry.get(step.action):
        return operation.services(step)
    return [step.service] if step.service else []


def changes_services(step: Step) -> bool:
    """An action that no longer exists is taken to."""
    return step.action not in registry or registry[step.action].changes_services
