from contextlib import suppress
from typing import Annotated, Any

from django.db.models import QuerySet
from pydantic import BeforeValidator, Field

from accounts.models import User
from approvals.models import Step
from approvals.operations.base import Choices, Json, Known, Plan, Result, no_truth_value
from approvals.operations.configured import (
    ConfiguredOperation,
    ServiceArguments,
    asking_outside,
    others_changes,
    service_of,
)
from core.errors import Conflict, Refusal
from incidents.changes.models import Change
from incidents.models import Service
from integrations.actions import Scale
from integrations.errors import IntegrationError
from integrations.excerpts import with_details
from integrations.kubernetes.config import Workload

MAX_LISTED = 200


class ScaleArguments(ServiceArguments):
    replicas: Annotated[int, BeforeValidator(no_truth_value)] = Field(ge=0)


def _last_scaling(changes: QuerySet[Change]) -> Change | None:
    return changes.filter(kind="scale").first()


def _count(service: Service, scale: Scale) -> int | None:
    """From the cluster, or else the `version` of the last recorded scaling."""
    if scale.kubernetes:
        from integrations.kubernetes import reads  # loads lightkube

        with asking_outside():
            return reads.replicas(scale.kubernetes)
    last = _last_scaling(service.changes.all())
    return int(last.version) if last and last.version.isdecimal() else None


def _about_autoscaler(workload: Workload) -> list[str]:
    from integrations.kubernetes import reads

    try:
        found = reads.autoscaler(workload)
    except IntegrationError:
        return ["Seconder could not list autoscalers, so it cannot say whether one would undo this."]
    return [f"The autoscaler {found} sets its count, and would undo this."] if found else []


class ScaleService(ConfiguredOperation):
    name = "scale_service"
    description = "Propose a service's number of replicas. Read its status first. A second person must sign."
    Args = ScaleArguments
    label, section, participle = "scaling", "scale", "scaled"
    remedy_for = ("saturation",)

    def defaults(self, user: User, service: Service) -> Json:
        """Twice as many. If the count is not known, only the most allowed is sure to be no fewer."""
        service, scale = self.target(user, service.name)
        now = _count(service, scale)
        if now is not None and now >= scale.max:
            raise Conflict("at_limit", f"{service} has {now} replicas, and its `max` is {scale.max}.")
        return {"replicas": scale.max if now is None else min(max(2 * now, scale.min, 1), scale.max)}

    def choices(self, user: User, arguments: Json) -> dict[str, Choices]:
        found = super().choices(user, arguments)
        if len(found["name"]) == 1:
            service, scale = self.target(user, found["name"][0][0])
            now, allowed = _count(service, scale), range(scale.min, scale.max + 1)
            if len(allowed) <= MAX_LISTED:
                found["replicas"] = [(str(n), f"{n} (as now)" if n == now else str(n)) for n in allowed]
        return found

    def look(self, user: User, args: ScaleArguments) -> Json:
        service, scale = self.target(user, args.name)
        if not scale.kubernetes:
            return {}
        # An autoscaler leaves a workload at zero alone.
        cautions = _about_autoscaler(scale.kubernetes) if args.replicas else []
        return {"count": _count(service, scale), "cautions": cautions}

    def plan(self, user: User, args: ScaleArguments, known: Known) -> Plan:
        service, scale = self.target(user, args.name)
        if not scale.min <= args.replicas <= scale.max:
            raise Refusal(
                "invalid", f"The services file allows {service} {scale.min} to {scale.max} replicas."
            )
        now, source = known.seen.get("count"), ""
        last = _last_scaling(service.changes.all())
        if not scale.kubernetes and (now := _count(service, scale)) is not None and last:
            source = f", as recorded at {last.time:%Y-%m-%d %H:%M} UTC"
        for action, earlier in known.earlier:
            if (action, earlier.service) == (self.name, service):
                now, source = earlier.arguments["replicas"], ", after an earlier step"
        if now == args.replicas and scale.kubernetes:  # a record may be out of date
            raise Conflict("no_change", f"{service} has {now} replicas already.")
        cautions = list(known.seen.get("cautions", []))
        if not args.replicas:
            cautions.append(f"With no replicas, {service} serves nobody.")
        filled = scale.filled(args.replicas)
        counts = {"From": "not on record" if now is None else f"{now}{source}", "To": str(args.replicas)}
        return self.planned(
            user,
            service,
            arguments={"name": service.name, "replicas": args.replicas},
            title=f"Scale {service}{'' if now is None else f' from {now}'} to {args.replicas}",
            how=with_details(filled.describe(), counts),
            facts={
                "count": now,
                "last_scaling": last.pk if last else 0,
                **self.executor_facts(service, filled),
            },
            cautions=cautions,
        )

    def action(self, step: Step) -> Any:
        scale = super().action(step)
        return scale and scale.filled(step.arguments["replicas"])

    def facts(self, step: Step) -> Json:
        service = service_of(step)
        last = _last_scaling(others_changes(service, step))
        return {"last_scaling": last.pk if last else 0, **self.executor_facts(service, self.action(step))}

    def preflight(self, step: Step) -> Json:
        scale = self.action(step)
        with suppress(Conflict):  # the executor asks again, and reports it
            return {"count": _count(service_of(step), scale)} if scale and scale.kubernetes else {}
        return {}

    def differences(self, then: Json, now: Json) -> list[str]:
        moved = any(then[name] != now[name] for name in ("last_scaling", "count") if name in now)
        found = ["Something else has scaled the service since this was proposed."] if moved else []
        return found + super().differences(then, now)

    def run(self, step: Step) -> Result:
        replicas = step.arguments["replicas"]
        return self.execute(step, step.facts["count"], replicas, to_be_healthy=replicas > 0)

    def change(self, step: Step) -> dict[str, str]:
        return super().change(step) | {"version": str(step.arguments["replicas"])}

    def way_back(self, step: Step) -> Json | None:
        return None if step.facts["count"] is None else step.arguments | {"replicas": step.facts["count"]}
