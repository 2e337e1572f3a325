"""What an operation is: its arguments, its preconditions, the facts it rests on, and its run."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from accounts.models import User
from approvals.models import Status, Step
from core.errors import Refusal
from core.text import explain, storable
from incidents.models import Incident, Service
from integrations.executors.outcome import Outcome

Json = dict[str, Any]
Choices = list[tuple[str, str]]  # each value, and its label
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


def no_truth_value(value: Any) -> Any:
    """For a number, since Pydantic reads `false` as 0."""
    if isinstance(value, bool):
        raise ValueError("Give a number")
    return value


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
    cautions: list[str] = field(default_factory=list)  # what the operation itself knows against it


@dataclass(frozen=True)
class Known:
    """What `plan` has besides the records."""

    seen: Json = field(default_factory=dict)  # from `look`
    earlier: Sequence[tuple[str, Plan]] = ()  # the steps before it, each with its action


@dataclass(frozen=True)
class Result:
    status: Status  # succeeded, failed or unknown
    summary: str
    output: str = ""
    observed: Any = None  # for the operation's own `finish`
    acted: bool = True  # False if the executor could not act, or said that it failed

    @classmethod
    def of(cls, ran: Outcome) -> Self:
        status = Status.SUCCEEDED if ran.status == "done" else Status(ran.status)
        return cls(status, ran.summary, ran.output, acted=ran.status != "failed" or ran.left_changes)


class Operation(ABC):
    name: str
    description: str
    Args: type[BaseModel]
    is_write = True  # False for a read that the operator wants signed: it holds up nothing else
    # If so, it takes its services' lock, cools down, is recorded as a change, and is watched for its effect.
    changes_services = False
    remedy_for: tuple[CauseKind, ...] = ()
    movable: tuple[str, ...] = ()  # facts that may change while an earlier step of the same plan runs

    @property
    def label(self) -> str:
        """Follows "Propose", on a button."""
        return self.name.replace("_", " ")

    def parse(self, arguments: Any) -> Any:
        try:
            return self.Args.model_validate(storable(arguments), extra="forbid")
        except ValidationError as error:
            raise Refusal("schema_invalid", f"Bad arguments for {self.name}: {explain(error)}") from None

    def is_set_up(self, services: list[Service]) -> bool:
        """Whether this installation, with these services, could ever run it."""
        return True

    def aimed_at(self, service: Service | None, incident: Incident | None) -> Json | None:
        """The arguments that aim it at this service or incident, or None if it does not apply. From records."""
        return None

    def defaults(self, user: User, service: Service) -> Json:
        """Its other arguments, as a remedy would give them. May ask outside. Raises a Refusal if none would do."""
        return {}

    def choices(self, user: User, arguments: Json) -> dict[str, Choices]:
        """For its form: the values that arguments can have, given the others. May ask outside."""
        return {}

    def look(self, user: User, args: Any) -> Json:
        """Asks outside for what `plan` needs, before any transaction. May raise a Refusal."""
        return {}

    @abstractmethod
    def plan(self, user: User, args: Any, known: Known) -> Plan:
        """Checks the preconditions, changing nothing. Raises a Refusal that names what is missing."""

    def facts(self, step: Step) -> Json:
        """The plan's facts, as the records now give them. What its own earlier steps did does not count."""
        return {}

    def differences(self, then: Json, now: Json) -> list[str]:
        """Why a proposal made on the facts `then` must not run on the facts `now`."""
        return [f"Its {name} changed." for name in then if then[name] != now.get(name)]

    def services(self, step: Step) -> list[Service]:
        """All that it may touch. The rules of each one hold."""
        return [step.service] if step.service else []

    def has_clear_target(self, step: Step) -> bool:
        """Whether it surely acts on a service, and so may be spared a second person by that service's rules."""
        return True

    def state(self, step: Step) -> Json:
        """The target's state, for the audit log's before and after."""
        return {}

    def change(self, step: Step) -> dict[str, str]:
        """The `kind`, `version` and `summary` of the change that a run makes."""
        return {"kind": self.name.lower()}

    def way_back(self, step: Step) -> Json | None:
        """The arguments with which the same action would undo a run."""
        return None


class LocalOperation(Operation):
    """Changes only our own database, so it is done in one transaction: alone, the signature's."""

    @abstractmethod
    def apply(self, step: Step) -> str:
        """Makes the change, and says what it did."""


class OutsideOperation(Operation):
    """Reaches outside the database, so the signature commits the intent and a worker runs it, once."""

    @abstractmethod
    def time_limit(self, step: Step) -> float:
        """Seconds after which the worker is killed, and the outcome is unknown."""

    def begin(self, step: Step) -> None:
        """Marks the intent, in the transaction that queues it."""

    def cancel(self, step: Step, state: Json) -> None:
        """Undoes `begin` when nothing was run. `state` is the one from before, with what `preflight` has seen."""

    def preflight(self, step: Step) -> Json:
        """Facts that have to be asked for outside, just before running. They replace those from `facts`."""
        return {}

    @abstractmethod
    def run(self, step: Step) -> Result:
        """Outside any transaction."""

    def finish(self, step: Step, result: Result | None) -> None:
        """Undoes `begin`, in the outcome's transaction. `result` is None when the worker was lost meanwhile."""
