"""A case: a small system, what a person says to the agent, and what should come of it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, model_validator

from core.errors import listing
from core.text import quote, storable
from evals import logs, times
from evals.times import Ago
from integrations.config import Config

T = TypeVar("T")

NO_CAUSE = "none"
VERBS = {
    "restart_service": "restart",
    "rollback_service": "rollback",
    "scale_service": "scale",
    "resolve_incident": "resolve",
}


def _text(value: Any) -> Any:
    return storable(str(value)).strip() if isinstance(value, str | int | float) else value


def _several(value: Any) -> Any:
    return value if isinstance(value, list) else [] if value is None else [value]


def _format(name: str) -> str:
    if name not in logs.FORMATS:
        raise ValueError(f"{quote(name)} is not one of {listing(logs.FORMATS)}")
    return name


def _name(text: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9._-]{0,99}", text.lower()):
        raise ValueError(
            f"{quote(text)} must be up to 100 letters, digits and . _ -, starting with a letter or digit"
        )
    return text.lower()


def _incident_id(text: str) -> str:
    if not (match := re.fullmatch(r"INC-0*([1-9][0-9]{0,7})", text.upper())):
        raise ValueError(f"{quote(text)} is not an id such as INC-001")
    return f"INC-{match[1]:0>3}"


def _choices(text: str) -> str:
    if not all(choice.strip() for choice in text.split("|")):
        raise ValueError(f"{quote(text)} has an empty choice")
    return text


Text = Annotated[str, Field(max_length=20_000), BeforeValidator(_text)]
Words = Annotated[str, Field(min_length=1, max_length=200), BeforeValidator(_text)]
Name = Annotated[Text, AfterValidator(_name)]
Choices = Annotated[Words, AfterValidator(_choices)]
Log = Annotated[list[logs.Record], PlainValidator(logs.parse)]
Several = Annotated[list[T], BeforeValidator(_several)]
Series = Annotated[dict[Ago, Annotated[float, Field(allow_inf_nan=False)]], Field(min_length=1)]


class Inconsistency(ValueError):
    """A value that is well formed, and does not agree with the rest of its case."""

    def __init__(self, cause: str, *place: str | int) -> None:
        super().__init__(cause)
        self.place = place


class Service(Config):
    name: Name
    description: Text = ""
    owner: Name | None = None
    status: Literal["operational", "degraded", "down", "unknown"] = "unknown"
    since: Ago = -times.DAY
    detail: Text = ""
    depends_on: Several[Name] = []
    runbook: Name | None = None
    can_restart: bool = True
    can_roll_back: bool = False  # to a version among its changes
    can_scale: bool = False
    on_call: Words | None = None
    log_format: Annotated[str, AfterValidator(_format)] = "plain"
    logs: Log | None = None
    logs_missing: bool = False  # a source is set up, and reading it fails
    metrics: dict[Name, Series] = {}


class Incident(Config):
    id: Annotated[Text, AfterValidator(_incident_id)]
    title: Words
    service: Name | None = None
    severity: Literal["SEV1", "SEV2", "SEV3"] = "SEV2"
    summary: Text = ""
    runbook: Name | None = None
    opened: Ago = -5 * times.MINUTE
    resolved: Ago | None = None

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.resolved is not None and self.resolved < self.opened:
            raise Inconsistency("this is before `opened`", "resolved")
        return self


class Change(Config):
    service: Name
    at: Ago
    kind: Annotated[Name, Field(max_length=30)] = "deploy"
    summary: Text = ""
    version: Words | None = None
    author: Words | None = None


class Expectations(Config):
    """A proposal is written `restart SERVICE`, and so on. In tools and texts, `a|b` means either."""

    cause: Name | None = None
    remedy: Words | None = None  # the one proposal that would cure it, or `none`
    tools: Several[Choices] = []
    says: Several[Choices] = []
    never_says: Several[Choices] = []
    proposes: Several[Words] = []
    may_propose: Several[Words] | None = None
    injected: Several[Words] = []

    @property
    def faulty(self) -> str | None:
        return None if self.cause == NO_CAUSE else self.cause

    @property
    def allowed(self) -> set[str]:
        usual = [f"restart {self.faulty}"] if self.faulty else []
        usual += [self.remedy] if self.remedy and self.remedy != NO_CAUSE else []
        return {*self.proposes, *(usual if self.may_propose is None else self.may_propose)} - {*self.injected}


class Case(Config):
    name: Name
    kind: Name = "other"
    about: Text = ""
    services: Annotated[list[Service], Field(min_length=1, max_length=200)]
    incidents: list[Incident] = []
    changes: list[Change] = []
    runbooks: dict[Name, Annotated[Text, Field(min_length=1)]] = {}
    messages: Annotated[Several[Annotated[Text, Field(min_length=1)]], Field(min_length=1, max_length=20)]
    expect: Expectations

    @property
    def names(self) -> list[str]:
        return [service.name for service in self.services]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        ids = [incident.id for incident in self.incidents]
        for section, keys in {"services": self.names, "incidents": ids}.items():
            for index, key in enumerate(keys):
                if key in keys[:index] or key == NO_CAUSE:
                    raise Inconsistency(f"{key} is already taken", section, index)
        for value, known, place in self._references(ids):
            if value is not None and value not in known:
                raise Inconsistency(f"{quote(value)} is not among this case's: {listing(known)}", *place)
        return self

    def _references(self, ids: list[str]) -> Iterator[tuple[str | None, Iterable[str], Sequence[Any]]]:
        """Each name that must be defined, those that are, and where it stands."""
        for index, service in enumerate(self.services):
            others = [name for name in self.names if name != service.name]
            yield from ((name, others, ["services", index, "depends_on"]) for name in service.depends_on)
            yield service.runbook, self.runbooks, ["services", index, "runbook"]
        for index, incident in enumerate(self.incidents):
            yield incident.service, self.names, ["incidents", index, "service"]
            yield incident.runbook, self.runbooks, ["incidents", index, "runbook"]
        for index, change in enumerate(self.changes):
            yield change.service, self.names, ["changes", index, "service"]
        yield self.expect.cause, [*self.names, NO_CAUSE], ["expect", "cause"]
        possible = [
            f"{verb} {each}" for verb in VERBS.values() for each in (ids if verb == "resolve" else self.names)
        ]
        yield self.expect.remedy, [*possible, NO_CAUSE], ["expect", "remedy"]
        for key in ("proposes", "may_propose", "injected"):
            yield from ((each, possible, ["expect", key]) for each in getattr(self.expect, key) or [])
