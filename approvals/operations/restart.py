from dataclasses import replace

from django.db.models import Max

from accounts.models import User
from approvals.models import EXECUTOR, Status, Step
from approvals.operations.base import Json, Known, Plan, Result
from approvals.operations.configured import ConfiguredOperation, ServiceArguments, others_changes, service_of
from audit.recording import record
from incidents import health
from incidents.models import UNWELL, Service
from integrations.health import Health

MAX_NAMED = 10


class RestartService(ConfiguredOperation):
    name = "restart_service"
    description = "Propose restarting a service. Read its status first. A second person must sign."
    Args = ServiceArguments
    label, section, participle = "a restart", "restart", "restarted"
    remedy_for = ("down", "memory")

    def _facts(self, service: Service, step: Step | None = None) -> Json:
        restarts = others_changes(service, step).filter(kind__iexact="restart")
        if step:  # a late report of an earlier restart changes nothing
            restarts = restarts.filter(time__gt=step.proposal.created_at)
        return {
            "status": service.status,
            "last_reported_restart": restarts.aggregate(id=Max("id"))["id"] or 0,
            **self.executor_facts(service, service.settings.restart),
        }

    def plan(self, user: User, args: ServiceArguments, known: Known) -> Plan:
        service, restart = self.target(user, args.name)
        treated = [plan.service for _, plan in known.earlier]
        unwell = [one for one in service.depends_on.all() if one.condition in UNWELL and one not in treated]
        return self.planned(
            user,
            service,
            arguments={"name": service.name},
            title=f"Restart {service}",
            how=restart.describe(),
            # Earlier steps are meant to change its health, so a later one does not rest on that.
            facts=self._facts(service) | ({"status": None} if known.earlier else {}),
            cautions=[f"It depends on {one}, which is {one.condition}." for one in unwell[:MAX_NAMED]],
        )

    def facts(self, step: Step) -> Json:
        return self._facts(service_of(step), step)

    def preflight(self, step: Step) -> Json:
        found = health.ask(service_of(step))
        return {"status": found.status} if found else {}

    def differences(self, then: Json, now: Json) -> list[str]:
        found = []
        if now["last_reported_restart"] > then["last_reported_restart"]:
            found.append("Someone else has restarted the service since this was proposed.")
        if then["status"] in UNWELL and now["status"] == Service.Status.OPERATIONAL:
            found.append(f"The service was {then['status']} when this was proposed, and is operational now.")
        return found + super().differences(then, now)

    def state(self, step: Step) -> Json:
        return {"status": service_of(step).status}

    def _set_status(self, step: Step, status: str, detail: str) -> None:
        service, before = service_of(step), self.state(step)
        health.set_status(service, status, detail)
        if step.proposal.is_plan:  # whose own entries may be filed under another service
            about: Json = {"target": service.name, "service": service.name, "before": before}
            record("service.status_changed", actor=EXECUTOR, after={"status": status}, **about)

    def begin(self, step: Step) -> None:
        self._set_status(step, Service.Status.RESTARTING, f"By proposal #{step.proposal.pk}.")

    def cancel(self, step: Step, state: Json) -> None:
        self._set_status(step, state["status"], "")

    def run(self, step: Step) -> Result:
        service, ran = service_of(step), self.execute(step)
        if ran.status != Status.SUCCEEDED:
            return ran
        if (found := ran.observed) is None:
            verdict = f"{service} has no health check, so whether it is healthy is not known."
            return replace(ran, summary=f"{ran.summary} {verdict}")
        if found.status == "operational":
            return replace(ran, summary=f"{ran.summary} {service} is operational.")
        verdict = (
            f"It did not help: {service} is {found.status} after {self.action(step).healthy_within_s:g} s."
        )
        return replace(ran, status=Status.FAILED, summary=f"{ran.summary} {verdict} {found.detail}")

    def finish(self, step: Step, result: Result | None) -> None:
        found: Health | None = result.observed if result else None
        status, detail = (found.status, found.detail) if found else (Service.Status.UNKNOWN, "")
        self._set_status(step, status, detail)
