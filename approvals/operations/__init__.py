"""The writes that can be proposed, by name."""

from approvals.operations.base import Operation
from approvals.operations.resolve import ResolveIncident
from approvals.operations.restart import RestartService
from core.errors import NotFound, listing
from core.text import quote

registry: dict[str, Operation] = {
    operation.name: operation for operation in (RestartService(), ResolveIncident())
}


def named(name: str) -> Operation:
    if name not in registry:
        raise NotFound(f"There is no action {quote(name)}. Actions: {listing(sorted(registry))}.")
    return registry[name]
