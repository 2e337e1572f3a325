from django.db.models import Max
from pydantic import Field

from accounts.models import User
from approvals.models import Effect, Proposal, Status
from approvals.operations.base import Arguments, Json, OutsideOperation, Plan, Result
from core.errors import Conflict
from core.text import digest
from incidents import health, queries
from incidents.models import Incident, Service
from integrations.executors import restarts
from integrations.health import Health, await_healthy

UNWELL = (Service.Status.DEGRADED, Service.Status.DOWN)
# On top of the executor's own limits, for the probes before and after it.
SLACK_S = 200


class RestartArguments(Arguments):
    name: str = Field(max_length=100)


def _service(proposal: Proposal) -> Service:
    assert proposal.service
    return proposal.service


class RestartService(OutsideOperation):
    name = "restart_service"
    description = "Propose restarting a service. Read its status first. A second person must sign."
    Args = RestartArguments
    cools_down = True
    remedy_for = ("down", "memory")

    def aimed_at(self, service: Service | None, incident: Incident | None) -> Json | None:
        return {"name": service.name} if service and service.config.get("restart") else None

    def _facts(self, service: Service, proposal: Proposal | None = None) -> Json:
        # Seconder's own restarts need no fact: while one is pending or under way, no other can be proposed.
        reported = service.changes.filter(kind__iexact="restart")
        if proposal:  # a late report of an earlier restart changes nothing
            reported = reported.filter(time__gt=proposal.created_at)
        return {
            "status": service.status,
            "executor": digest(service.config.get("restart")),
            "last_reported_restart": reported.aggregate(id=Max("id"))["id"] or 0,
            **restarts.fingerprints(service.settings.restart),
        }

    def plan(self, user: User, args: RestartArguments) -> Plan:
        service = queries.service(user, args.name)
        if service.settings.restart is None:
            raise Conflict(
                "no_executor",
                f"{service} has no way to be restarted. Add `restart:` to its entry in the services file, "
                "and run `seconder load services` again.",
            )
        return Plan(
            arguments={"name": service.name},
            title=f"Restart {service}",
            target=service.name,
            how=service.settings.restart.describe(),
            facts=self._facts(service),
            service=service,
            incident=queries.open_incidents(user).filter(service=service).first(),
            reads={service.name: f'get_service_status("{service}")'},
        )

    def facts(self, proposal: Proposal) -> Json:
        return self._facts(_service(proposal), proposal)

    def preflight(self, proposal: Proposal) -> Json:
        found = health.ask(_service(proposal))
        return {"status": found.status} if found else {}

    def differences(self, then: Json, now: Json) -> list[str]:
        found = []
        if now["last_reported_restart"] > then["last_reported_restart"]:
            found.append("Someone else has restarted the service since this was proposed.")
        if then["status"] in UNWELL and now["status"] == Service.Status.OPERATIONAL:
            found.append(f"The service was {then['status']} when this was proposed, and is operational now.")
        if then["executor"] != now["executor"]:
            found.append("The way it is restarted was edited in the services file.")
        elif any(then[name] != now.get(name) for name in ("code", "scripts") if name in then):
            found.append("A script or file that its restart command names has changed.")
        return found

    def state(self, proposal: Proposal) -> Json:
        return {"status": _service(proposal).status}

    def time_limit(self, proposal: Proposal) -> float:
        restart = _service(proposal).settings.restart
        assert restart
        return restart.timeout_s + restart.healthy_within_s + SLACK_S

    def begin(self, proposal: Proposal) -> None:
        health.set_status(_service(proposal), Service.Status.RESTARTING, f"By proposal #{proposal.pk}.")

    def cancel(self, proposal: Proposal, state: Json) -> None:
        health.set_status(_service(proposal), state["status"], "")

    def run(self, proposal: Proposal) -> Result:
        service = _service(proposal)
        restart, check = service.settings.restart, service.settings.health
        assert restart
        ran = restarts.execute(restart)
        if ran.status != "done":
            effect = Effect.NONE if ran.status == "failed" and not ran.left_changes else Effect.RAN
            return Result(Status(ran.status), ran.summary, ran.output, health.ask(service), effect)
        if check is None:
            verdict = f"{service} has no health check, so whether it is healthy is not known."
            return Result(Status.SUCCEEDED, f"{ran.summary} {verdict}", ran.output)
        found = await_healthy(check, restart.healthy_within_s)
        if found.status == "operational":
            effect = Effect.HELPED if proposal.execution.before["status"] in UNWELL else Effect.RAN
            summary = f"{ran.summary} {service} is operational."
            return Result(Status.SUCCEEDED, summary, ran.output, found, effect)
        verdict = f"It did not help: {service} is {found.status} after {restart.healthy_within_s:g} s."
        return Result(Status.FAILED, f"{ran.summary} {verdict} {found.detail}", ran.output, found)

    def finish(self, proposal: Proposal, result: Result | None) -> None:
        found: Health | None = result.observed if result else None
        status, detail = (found.status, found.detail) if found else (Service.Status.UNKNOWN, "")
        health.set_status(_service(proposal), status, detail)
