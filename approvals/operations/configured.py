"""An operation on one service, carried out as a section of the services file says."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from django.db.models import QuerySet
from pydantic import Field

from accounts.models import User
from approvals.models import Status, Step
from approvals.operations.base import Arguments, Choices, Json, OutsideOperation, Plan, Result
from core.errors import Conflict
from core.text import digest
from incidents import health, queries
from incidents.changes.models import Change
from incidents.models import Incident, Service
from integrations.actions import Action
from integrations.errors import IntegrationError
from integrations.executors import service_actions
from integrations.health import await_healthy
from masking import mask_secrets

# On top of the executor's own limits, for the probes before and after it.
SLACK_S = 200


class ServiceArguments(Arguments):
    name: str = Field(max_length=100)


def service_of(step: Step) -> Service:
    assert step.service
    return step.service


def others_changes(service: Service, step: Step | None) -> QuerySet[Change]:
    """The service's changes, newest first, without those of the step's own proposal."""
    return service.changes.exclude(proposal=step.proposal.pk) if step else service.changes.all()


@contextmanager
def asking_outside() -> Iterator[None]:
    try:
        yield
    except IntegrationError as error:
        raise Conflict("unreachable", mask_secrets(str(error))) from None


class ConfiguredOperation(OutsideOperation):
    section: str  # its key in the services file, and the kind of its change
    participle: str
    changes_services = True
    movable = ("code",)  # a rollback may rewrite the file that a restart reads. A script must stay as it was

    def is_set_up(self, services: list[Service]) -> bool:
        return any(service.config.get(self.section) for service in services)

    def aimed_at(self, service: Service | None, incident: Incident | None) -> Json | None:
        return {"name": service.name} if service and service.config.get(self.section) else None

    def choices(self, user: User, arguments: Json) -> dict[str, Choices]:
        """A service that is already chosen is the only choice, since the other fields depend on it."""
        able = queries.services(user).filter(config__has_key=self.section).values_list("name", "name")
        return {"name": list(able.filter(name=arguments.get("name", "")) or able)}

    def target(self, user: User, name: str) -> tuple[Service, Any]:
        """The service, and its section."""
        service = queries.service(user, name)
        if (action := getattr(service.settings, self.section)) is None:
            raise Conflict(
                "no_executor",
                f"{service} has no way to be {self.participle}. Add `{self.section}:` to its entry in the "
                "services file, and run `seconder load services` again.",
            )
        return service, action

    def action(self, step: Step) -> Any:
        """The section as it is now, with the step's values filled in. None if it was removed."""
        return getattr(service_of(step).settings, self.section)

    def executor_facts(self, service: Service, action: Action | None) -> Json:
        return {"executor": digest(service.config.get(self.section)), **service_actions.fingerprints(action)}

    def planned(self, user: User, service: Service, **shown: Any) -> Plan:
        return Plan(
            target=service.name,
            service=service,
            incident=queries.open_incidents(user).filter(service=service).first(),
            reads={service.name: f'get_service_status("{service}")'},
            **shown,
        )

    def differences(self, then: Json, now: Json) -> list[str]:
        if then["executor"] != now["executor"]:
            return [f"The way it is {self.participle} was edited in the services file."]
        if any(then[name] != now.get(name) for name in ("code", "scripts") if name in then):
            return [f"A script or file that its {self.section} command names has changed."]
        return []

    def time_limit(self, step: Step) -> float:
        action = self.action(step)
        return float(action.timeout_s + action.healthy_within_s + SLACK_S) if action else SLACK_S

    def execute(self, step: Step, *move: Any, to_be_healthy: bool = True) -> Result:
        """Runs it, and gives the service its time to come up. `observed` is its health then."""
        service, action = service_of(step), self.action(step)
        result = Result.of(service_actions.execute(action, *move))
        if result.status != Status.SUCCEEDED:
            return replace(result, observed=health.ask(service))
        if (check := service.settings.health) and to_be_healthy:
            return replace(result, observed=await_healthy(check, action.healthy_within_s))
        return result

    def change(self, step: Step) -> dict[str, str]:
        return {"kind": self.section, "summary": step.title}
