"""The operations that a service really has."""

from dataclasses import dataclass

from accounts.models import User
from approvals import hooks
from approvals.operations import registry
from approvals.operations.base import CauseKind, Json, Operation
from core.errors import Refusal
from incidents.models import Incident, Service


@dataclass(frozen=True)
class Offer:
    action: str
    remedy_for: tuple[CauseKind, ...]
    arguments: Json  # with the defaults, such as the version that a rollback would go to
    why_not: str = ""  # why it cannot be proposed with these arguments alone
    missing: tuple[str, ...] = ()  # the arguments that someone must still choose


def applying(user: User, service: Service | None, incident: Incident | None = None) -> dict[Operation, Json]:
    """Those that this person may ask for, each with the arguments that aim it. From records alone."""
    found = {}
    live = None if service and service.retired_at else service
    for operation in registry.values():
        if (arguments := operation.aimed_at(live, incident)) is not None:
            try:
                for check in hooks.on_request:
                    check(user, operation.name, arguments)
            except Refusal:
                continue
            found[operation] = arguments
    return found


def offers(user: User, service: Service) -> list[Offer]:
    """With default arguments. For a Kubernetes workload those come from the cluster, so this can be slow."""
    found = []
    for operation, arguments in applying(user, service).items():
        missing: tuple[str, ...] = ()
        try:
            arguments |= operation.defaults(user, service)
            required = operation.Args.model_json_schema().get("required", ())
            missing = tuple(name for name in required if name not in arguments)
            why_not = f"Someone must choose its {' and '.join(missing)}." if missing else ""
        except Refusal as refusal:
            why_not = refusal.detail
        found.append(Offer(operation.name, operation.remedy_for, arguments, why_not, missing))
    return found
