import re
from dataclasses import replace
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from accounts.models import User
from approvals.models import MAX_TITLE, Status, Step
from approvals.operations import releases
from approvals.operations.base import Choices, Json, Known, Plan, Result
from approvals.operations.configured import (
    ConfiguredOperation,
    ServiceArguments,
    asking_outside,
    others_changes,
    service_of,
)
from approvals.operations.releases import Release
from core.errors import Conflict, Refusal, listing
from core.text import quote
from incidents.models import Service
from integrations.actions import Rollback
from integrations.errors import IntegrationError
from integrations.excerpts import with_details

# Any sender can record a version, so only one that means nothing to a shell, a path or an option is passed on.
PLAIN_VERSION = re.compile(r"(?!.*\.\.)[A-Za-z0-9][A-Za-z0-9._+:@/-]*")


class RollbackArguments(ServiceArguments):
    # A revision may come as a number. Not so 1.10, which would by then be 1.1.
    version: Annotated[
        str | None, BeforeValidator(lambda value: str(value) if type(value) is int else value)
    ] = Field(None, max_length=200, description="Default: the one before the present one.")


def _releases(service: Service, rollback: Rollback) -> list[Release]:
    found = releases.recorded(service.changes.all())
    with asking_outside():
        return releases.in_cluster(rollback.kubernetes, found) if rollback.kubernetes else found


def _choose(service: Service, known: list[Release], version: str | None) -> Release:
    present, *earlier = known
    if not version:
        if good := next((one for one in earlier if not one.rolled_back), None):
            return good
        if earlier:
            names = listing(one.version for one in earlier)
            raise Conflict(
                "no_version", f"Each other version of {service} was rolled back. Name one: {names}."
            )
        raise Conflict(
            "no_version",
            f"No earlier version of {service} is on record. Post each deploy to /api/v1/changes/.",
        )
    named = [one for one in known if one.version == version] or [
        one for one in known if version in one.aliases
    ]
    if not named:
        names = listing(one.version for one in earlier)
        raise Refusal("invalid", f"{quote(version)} is no version of {service} on record. Versions: {names}.")
    if named[0] is present:
        raise Conflict("no_version", f"{service} runs {present.version} already.")
    return named[0]


def _last_release(service: Service, step: Step | None = None) -> int:
    """By its time, so that a late report of an older deploy changes nothing."""
    return (
        others_changes(service, step).filter(kind__in=releases.KINDS).values_list("pk", flat=True).first()
        or 0
    )


class RollbackService(ConfiguredOperation):
    name = "rollback_service"
    description = "Propose rolling a service back. Read its status first. A second person must sign."
    Args = RollbackArguments
    label, section, participle = "a rollback", "rollback", "rolled back"
    remedy_for = ("bad_deploy",)

    def defaults(self, user: User, service: Service) -> Json:
        return {"version": _choose(service, _releases(*self.target(user, service.name)), None).version}

    def choices(self, user: User, arguments: Json) -> dict[str, Choices]:
        services = super().choices(user, arguments)["name"]
        earlier = _releases(*self.target(user, services[0][0]))[1:] if len(services) == 1 else []
        versions = [(one.version, f"{one}{' (rolled back)' if one.rolled_back else ''}") for one in earlier]
        return {"name": services, "version": versions or [("", "The one before the present one")]}

    def look(self, user: User, args: RollbackArguments) -> Json:
        service, rollback = self.target(user, args.name)
        return {"releases": _releases(service, rollback)} if rollback.kubernetes else {}

    def plan(self, user: User, args: RollbackArguments, known: Known) -> Plan:
        service, rollback = self.target(user, args.name)
        if any((action, plan.service) == (self.name, service) for action, plan in known.earlier):
            raise Refusal("invalid", f"A plan can roll {service} back only once.")
        every = known.seen.get("releases") or releases.recorded(service.changes.all())
        present, wanted = every[0], _choose(service, every, (args.version or "").strip())
        if not (rollback.kubernetes or PLAIN_VERSION.fullmatch(wanted.version)):
            raise Conflict(
                "no_version",
                f"The version {quote(wanted.version)} cannot be passed on. One that can has only letters, digits "
                "and . _ + : @ / -, begins with a letter or digit, and has no `..`.",
            )
        filled = rollback.filled(wanted.version)
        title = f"Roll back {service}{present.version and f' from {present.version}'} to {wanted.version}"
        differences = "".join(f"\n  {line}" for line in wanted.differences)
        moves = {"From": str(present), "To": str(wanted), "What differs": differences}
        return self.planned(
            user,
            service,
            arguments={"name": service.name, "version": wanted.version},
            title=title[:MAX_TITLE],
            how=with_details(filled.describe(), moves),
            facts={
                "from": present.version,
                "last_release": _last_release(service),
                **({"present": present.key, "wanted": wanted.key} if rollback.kubernetes else {}),
                **self.executor_facts(service, filled),
            },
            cautions=[f"{wanted.version} was itself rolled back."] if wanted.rolled_back else [],
        )

    def action(self, step: Step) -> Any:
        rollback = super().action(step)
        return rollback and rollback.filled(step.arguments["version"])

    def facts(self, step: Step) -> Json:
        service = service_of(step)
        return {
            "last_release": _last_release(service, step),
            **self.executor_facts(service, self.action(step)),
        }

    def preflight(self, step: Step) -> Json:
        rollback = self.action(step)
        if not (rollback and rollback.kubernetes):
            return {}
        try:
            return {"present": releases.in_cluster(rollback.kubernetes, [])[0].key}
        except IntegrationError:  # the executor asks again, and reports it
            return {}

    def differences(self, then: Json, now: Json) -> list[str]:
        is_newer = any(then.get(name) != now[name] for name in ("last_release", "present") if name in now)
        found = ["The service was deployed or rolled back since this was proposed."] if is_newer else []
        return found + super().differences(then, now)

    def run(self, step: Step) -> Result:
        ran = self.execute(step, step.facts.get("present"), step.facts.get("wanted"))
        if ran.status == Status.SUCCEEDED and ran.observed:
            return replace(ran, summary=f"{ran.summary} {step.service} is {ran.observed.status}.")
        return ran

    def change(self, step: Step) -> dict[str, str]:
        return super().change(step) | {"version": step.arguments["version"]}

    def way_back(self, step: Step) -> Json | None:
        return step.arguments | {"version": step.facts["from"]} if step.facts["from"] else None
