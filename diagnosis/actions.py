"""What `check_action` says of a write that nobody has proposed yet."""

from datetime import timedelta
from typing import Any

from django.utils import timezone
from pydantic import BaseModel

from accounts.models import User
from approvals import queries as approvals
from approvals.forecast import forecast as forecast_of
from approvals.models import Effect, Proposal, Status
from approvals.operations.resolve import ResolveIncident
from approvals.operations.restart import RestartService
from approvals.review import briefing
from core.errors import Refusal
from diagnosis.snapshot import UNWELL
from diagnosis.window import span
from incidents import queries
from incidents.changes.queries import changes
from incidents.models import Incident, Service
from incidents.records import Time

MAX_DEPENDENTS = 50
LATELY = timedelta(hours=1)

_UNCLEARED = {
    "firing": "Its alerts are still firing.",
    "silenced": "Its alerts are silenced, which is no recovery.",
}


class Dependent(BaseModel):
    name: str
    status: str
    condition: str


class Run(BaseModel):
    proposal: int
    status: str
    helped: bool | None
    ended_at: Time | None


class Check(BaseModel):
    title: str = ""
    accepted: bool
    refusal: str | None = None
    already_proposed: int | None = None
    signatures_needed: int = 0
    obstacles: list[str] = []  # to its being signed
    cautions: list[str] = []  # reasons to think that it would not help
    dependents: list[Dependent] = []
    truncated: bool = False
    track_record: str = ""
    runs: list[Run] = []


def check(viewer: User, action: str, arguments: dict[str, Any], denial: Refusal | None) -> Check:
    """`denial` is the governor's own objection, if it has one."""
    forecast = forecast_of(viewer, action, arguments)
    refusal = denial or forecast.refusal
    found = Check(accepted=not refusal, refusal=refusal.detail if refusal else None)
    # What depends on a service is worth knowing even where Seconder has no way to restart it.
    service = forecast.service
    if action == RestartService.name and not service:
        service = queries.services(viewer).filter(name=str(arguments.get("name")).strip().lower()).first()
    if service and action != ResolveIncident.name:
        dependents = forecast.dependents or briefing.dependents(viewer, service)
        found.dependents = [
            Dependent.model_validate(one, from_attributes=True) for one in dependents[:MAX_DEPENDENTS]
        ]
        found.truncated = len(dependents) > MAX_DEPENDENTS
    if not forecast.record:
        return found
    found.title, found.obstacles = forecast.title, forecast.obstacles
    found.signatures_needed = forecast.quorum
    found.already_proposed = forecast.joins.pk if forecast.joins else None
    found.track_record, found.runs = str(forecast.record), [_run(run) for run in forecast.record.runs]
    if action == ResolveIncident.name:
        found.cautions = _against_resolving(queries.incident(viewer, arguments["incident_id"]))
    else:
        found.cautions = _tried_lately(forecast.record.runs)
    if service and action == RestartService.name:
        found.cautions += _against_restarting(viewer, service)
    return found


def _run(run: Proposal) -> Run:
    helped = True if run.execution.effect == Effect.HELPED else False if run.status == Status.FAILED else None
    return Run(proposal=run.pk, status=run.status, helped=helped, ended_at=run.ended_at)


def _tried_lately(runs: list[Proposal]) -> list[str]:
    if not runs or not runs[0].ended_at or (ago := timezone.now() - runs[0].ended_at) > LATELY:
        return []
    result = "and did not help" if runs[0].status == Status.FAILED else "so once more is unlikely to last"
    return [f"It was tried {span(ago)} ago, as proposal #{runs[0].pk}, {result}."]


def _against_restarting(viewer: User, service: Service) -> list[str]:
    now, cautions = timezone.now(), []
    restarts = changes(viewer).filter(service=service, kind__iexact="restart", time__gt=now - LATELY)
    if change := restarts.first():
        cautions.append(f"A restart from outside Seconder was reported {span(now - change.time)} ago.")
    proposals = approvals.proposals(viewer).filter(action=RestartService.name, service=service)
    last = proposals.defer("evidence").first()
    if last and last.status == Status.REJECTED and last.created_at > now - LATELY:
        cautions.append(f"An approver refused the same thing lately, as proposal #{last.pk}.")
    unwell = [one for one in queries.services(viewer).filter(dependents=service) if one.condition in UNWELL]
    cautions += [f"It depends on {one}, which is {one.condition}." for one in unwell[:MAX_DEPENDENTS]]
    return cautions


def _against_resolving(incident: Incident) -> list[str]:
    cautions = [_UNCLEARED[incident.alert_state]] if incident.alert_state in _UNCLEARED else []
    if incident.service and incident.service.condition in UNWELL:
        cautions.append(f"{incident.service} is still {incident.service.condition}.")
    return cautions
