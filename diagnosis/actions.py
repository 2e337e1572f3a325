"""What `check_action` says of a write that nobody has proposed yet."""

from typing import Any

from pydantic import BaseModel

from accounts.models import User
from approvals.forecast import forecast as forecast_of
from approvals.models import Proposal
from approvals.operations.resolve import ResolveIncident
from approvals.operations.restart import RestartService
from approvals.review import briefing
from core.errors import Refusal
from incidents import queries
from incidents.records import Time

MAX_DEPENDENTS = 50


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
    found.cautions = forecast.cautions
    return found


def _run(run: Proposal) -> Run:
    helped = {"helped": True, "did_not_help": False}.get(briefing.verdict(run.status, run.effect))
    return Run(proposal=run.pk, status=run.status, helped=helped, ended_at=run.ended_at)
