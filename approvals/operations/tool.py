"""A tool as an operation: a team's own write, or a read for which the operator wants a signature."""

from abc import abstractmethod
from contextlib import suppress
from dataclasses import dataclass

from django.db.models import Prefetch, QuerySet
from pydantic import BaseModel, ValidationError

from accounts.models import Team, User
from approvals.models import MAX_TITLE, Proposal, Step
from approvals.operations.base import Choices, Json, Known, OutsideOperation, Plan
from approvals.operations.targets import most_guarded, open_incidents
from core.errors import Refusal
from core.text import canonical, shorten, storable
from incidents import queries
from incidents.models import Incident, Service, incident_number
from integrations.excerpts import one_line
from integrations.executors.tool_calls import as_text

MAX_IN_TITLE = 40
MAX_ARGUMENT_BYTES = 64_000
# Under any other key, a service's name may be there by chance, or have been put there for its lenient rules.
TARGET_KEYS = ("service", "incident_id")


class ToolOperation(OutsideOperation):
    """What its arguments say about services and incidents. `seconder/tool_operations.py` adds the tool itself."""

    tied_to: tuple[str, ...] = ()  # the services that its manifest names

    @abstractmethod
    def how(self, arguments: Json) -> str:
        """What would run, for the approver."""

    @abstractmethod
    def fingerprints(self) -> Json:
        """Digests of the tool's definition and code."""

    def aimed_at(self, service: Service | None, incident: Incident | None) -> Json | None:
        takes = self.Args.model_fields
        if not (self.is_write and service):
            return None
        if not (service.name in self.tied_to if self.tied_to else "service" in takes):
            return None
        named = {"service": service.name, "incident_id": incident and incident.id}
        return {key: value for key, value in named.items() if key in takes and value}

    def choices(self, user: User, arguments: Json) -> dict[str, Choices]:
        services = list(queries.services(user).values_list("name", "name"))
        return {"service": services, "incident_id": open_incidents(user, arguments)}

    def plan(self, user: User, args: BaseModel, known: Known) -> Plan:
        arguments = self._with_defaults(args)
        about = concerned(user, arguments)
        tied = list(queries.services(user).filter(name__in=self.tied_to))
        if len(tied) < len(self.tied_to):  # it would escape the rules of the service that was meant
            raise Refusal(
                "invalid",
                f"`services` in the manifest of {self.name} names one that is unknown, or not yours.",
            )
        services, incidents = list(dict.fromkeys([*about.services, *tied])), about.incidents
        service = most_guarded([*about.every_service, *tied])
        incident = incidents[0] if incidents else None
        subject = str(service) if service in services else incident.id if incident else ""
        reads = {one.name: f'get_service_status("{one}")' for one in services}
        reads |= {one.id: f'get_incident("{one.id}")' for one in incidents}
        if service and not incident:
            incident = queries.open_incidents(user).filter(service=service).first()
        title = self.label.capitalize() + (f": {subject}" if subject else "") + _in_brief(arguments, subject)
        return Plan(
            arguments=arguments,
            title=shorten(title, MAX_TITLE),
            target=subject or self.name,
            how=self.how(arguments),
            facts=self.fingerprints(),
            service=service,
            incident=incident,
            reads=reads if self.is_write else {},
        )

    def _with_defaults(self, args: BaseModel) -> Json:
        """With the defaults filled in, since the approver must see those too."""
        given = args.model_dump(by_alias=True, exclude_unset=True, warnings=False)
        whole = storable(args.model_dump(mode="json", by_alias=True, round_trip=True, warnings=False))
        arguments = {name: value for name, value in whole.items() if value is not None or name in given}
        if len(canonical(arguments).encode()) > MAX_ARGUMENT_BYTES:
            raise Refusal("schema_invalid", f"The arguments are over {MAX_ARGUMENT_BYTES:,} bytes.")
        with suppress(ValidationError):
            again = self.Args.model_validate_json(canonical(arguments))
            if all(value == getattr(again, name) for name, value in args if name in args.model_fields_set):
                return arguments
        raise Refusal("schema_invalid", f"{self.name} would be given other values than a proposal can show.")

    def facts(self, step: Step) -> Json:
        return self.fingerprints()

    def services(self, step: Step) -> list[Service]:
        tied = Service.objects.filter(name__in=self.tied_to)
        return list(dict.fromkeys([*super().services(step), *_named_by(step.arguments), *tied]))

    def has_clear_target(self, step: Step) -> bool:
        return bool(self.tied_to or _named_by({key: step.arguments.get(key) for key in TARGET_KEYS}))


def _in_brief(arguments: Json, subject: str) -> str:
    """The arguments that a title has room for."""
    shown = [
        f"{name} {text}"
        for name, value in arguments.items()
        if name != "reason" and isinstance(value, str | int | float)
        if (text := one_line(as_text(value), MAX_IN_TITLE)) and text.lower() != subject.lower()
    ]
    return f" ({', '.join(shown)})" if shown else ""


@dataclass(frozen=True)
class Concerned:
    services: list[Service]
    incidents: list[Incident]

    @property
    def every_service(self) -> list[Service]:
        return [*self.services, *(incident.service for incident in self.incidents if incident.service)]

    @property
    def service(self) -> Service | None:
        """A record is hidden with its one service, so that must be the most guarded of them."""
        return min(self.every_service, key=lambda one: not one.restricted, default=None)


def concerned(user: User, arguments: Json) -> Concerned:
    return _among(queries.services(user), queries.incidents(user), arguments)


def _named_by(arguments: Json) -> list[Service]:
    return _among(Service.objects.all(), Incident.objects.select_related("service"), arguments).every_service


def _among(services: QuerySet[Service], incidents: QuerySet[Incident], arguments: Json) -> Concerned:
    """What the values name. A bare number is not taken for an incident."""
    words = queries.words_in(list(arguments.values()))
    numbers = {number for word in words if word.startswith("inc") and (number := incident_number(word))}
    return Concerned(
        list(services.filter(name__in=words & set(services.values_list("name", flat=True))).order_by("name")),
        list(incidents.filter(number__in=numbers).order_by("number")),
    )


def viewer_of(proposal: Proposal) -> User:
    """The requester, seeing only what all who can read the proposal, and so its output, may see."""
    service = proposal.service
    owners = [service.owner_id] if service and service.restricted and service.owner_id else []
    teams = Team.objects.filter(pk__in=owners)
    viewer = User.objects.prefetch_related(Prefetch("teams", teams)).get(pk=proposal.requested_by_id)
    viewer.is_admin = viewer.is_admin and bool(service and service.restricted) and not viewer.teams.all()
    return viewer
