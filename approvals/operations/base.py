"""What an operation is: its arguments, its preconditions, the facts it rests on, and its effect."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from accounts.models import User
from approvals.models import Effect, Proposal, Status
from incidents.models import Incident, Service

Json = dict[str, Any]
CauseKind = Literal[
    "down",
    "bad_deploy",
    "config",
    "errors",
    "latency",
    "saturation",
    "memory",
    "disk",
    "connections",
    "lock",
    "replication",
    "network",
    "scheduling",
    "unknown",
]


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid")


@dataclass(frozen=True)
class Plan:
    """What an operation would do, as things stand."""

    arguments: Json  # in their one spelling: INC-002, not inc-2
    title: str
    target: str
    how: str
    facts: Json
    service: Service | None = None
    incident: Incident | None = None
    # What a conversation must have read to propose this, each with the call that would read it.
    reads: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Result:
    status: Status  # succeeded, failed or unknown
    summary: str
    output: str = ""
    observed: Any = None  # for the operation's own `finish`
    effect: Effect = Effect.RAN


class Operation(ABC):
    name: str
    description: str
    Args: type[BaseModel]
    is_write = True  # False for a read that the operator wants signed: it holds up nothing else
    cools_down = False  # whether the service's `cooldown_s` must pass between two runs
    remedy_for: tuple[CauseKind, ...] = ()

    def aimed_at(self, service: Service | None, incident: Incident | None) -> Json | None:
        """The arguments that aim it at this service or incident, or None if it does not apply. From records."""
        return None

    def defaults(self, user: User, service: Service) -> Json:
        """Its other arguments, as a remedy would give them. May ask outside. Raises a Refusal if none would do."""
        return {}

    @abstractmethod
    def plan(self, user: User, args: Any) -> Plan:
        """Checks the preconditions, changing nothing. Raises a Refusal that names what is missing."""

    @abstractmethod
    def facts(self, proposal: Proposal) -> Json:
        """The plan's facts, as they are now."""

    def differences(self, then: Json, now: Json) -> list[str]:
        """Why a proposal made on the facts `then` must not run on the facts `now`."""
        return [f"Its {name} changed." for name in then if then[name] != now.get(name)]

    def services(self, proposal: Proposal) -> list[Service]:
        """All that it may touch. The rules of each one hold."""
        return [proposal.service] if proposal.service else []

    def has_clear_target(self, proposal: Proposal) -> bool:
        """Whether it surely acts on a service, and so may be spared a second person by that service's rules."""
        return True

    def state(self, proposal: Proposal) -> Json:
        """The target's state, for the audit log's before and after."""
        return {}


class LocalOperation(Operation):
    """Changes only our own database, so it is done in the signature's transaction."""

    @abstractmethod
    def apply(self, proposal: Proposal) -> str:
        """Makes the change, and says what it did."""


class OutsideOperation(Operation):
    """Reaches outside the database, so the signature commits the intent and a worker runs it, once."""

    @abstractmethod
    def time_limit(self, proposal: Proposal) -> float:
        """Seconds after which the worker is killed, and the outcome is unknown."""

    def begin(self, proposal: Proposal) -> None:
        """Marks the intent, in the signature's transaction."""

    def cancel(self, proposal: Proposal, state: Json) -> None:
        """Undoes `begin` when nothing was run. `state` is the one from before, with what `preflight` has seen."""

    def preflight(self, proposal: Proposal) -> Json:
        """Facts that have to be asked for outside, just before running. They replace those from `facts`."""
        return {}

    @abstractmethod
    def run(self, proposal: Proposal) -> Result:
        """Outside any transaction."""

    def finish(self, proposal: Proposal, result: Result | None) -> None:
        """Undoes `begin`, in the outcome's transaction. `result` is None when the worker was lost meanwhile."""
