"""What a proposal shows its approver: a snapshot, taken when it is made."""

from typing import Any, Literal

from django.utils import timezone
from pydantic import BaseModel

from accounts.models import User
from approvals.models import Proposal
from approvals.operations.base import Plan
from approvals.review.briefing import dependents
from core.text import storable
from incidents import queries, readers
from incidents.alerts.records import digest
from incidents.models import Incident, Service, incident_number
from incidents.records import IncidentRecord, ServiceRecord, Time
from incidents.runbooks import queries as runbooks
from masking import map_text, mask_personal, mask_secrets
from masking.untrusted import find_injections

MAX_OPEN_INCIDENTS = 10
CAUTIONS = "cautions"
LEFT_OUT = "Left out: it concerns a service that not every reader of this page may see."


class Item(BaseModel):
    """One read, with its result as the tool of that name gives it, or with why there is none."""

    tool: str
    arguments: dict[str, Any] = {}
    result: dict[str, Any] | None = None
    error: str = ""
    warnings: list[str] = []  # phrases in the result that look like instructions to a model
    time: Time
    source: Literal["seconder", "conversation"] = "conversation"


def _item(tool: str, arguments: dict[str, Any], **found: Any) -> Item:
    warnings = find_injections(found)
    return Item(
        tool=tool, arguments=arguments, time=timezone.now(), source="seconder", warnings=warnings, **found
    )


def _baseline(user: User, plan: Plan, hidden: set[str]) -> list[Item]:
    """The target's status, open incidents and runbook, whoever proposes and whatever they chose to read."""
    items = []
    if plan.incident:
        record = digest(plan.incident).model_dump()
        items.append(_item("get_incident", {"incident_id": plan.incident.id}, result={"incident": record}))
    if plan.service:
        incidents = queries.open_incidents(user).filter(service=plan.service)[:MAX_OPEN_INCIDENTS]
        service = ServiceRecord.of(queries.service(user, plan.service.name, retired=True))
        service.depends_on = [name for name in service.depends_on if name not in hidden]
        service.dependents = [name for name in service.dependents if name not in hidden]
        status = {
            "service": service.model_dump(),
            "open_incidents": [IncidentRecord.of(one, brief=True).model_dump() for one in incidents],
        }
        items.append(_item("get_service_status", {"name": plan.service.name}, result=status))
    else:
        items.append(_item("get_service_status", {}, error="This action names no service."))
    own = plan.incident if plan.incident and plan.incident.service == plan.service else None
    slug = (own and own.runbook) or (plan.service and plan.service.runbook)
    if not slug:
        items.append(_item("get_runbook", {}, error="No runbook is named for it."))
    elif runbooks.find(slug):
        items.append(
            _item("get_runbook", {"slug": slug}, result={"runbook": runbooks.read(slug).model_dump()})
        )
    else:
        items.append(_item("get_runbook", {"slug": slug}, error="This runbook is named, but is not loaded."))
    return items


def left_out(read: Item, why: str) -> Item:
    """What is kept of a read that cannot be shown: that it was made, and whether it was flagged."""
    flags = ["(in a read that is left out)"] if read.warnings else []
    return Item(tool=read.tool, time=read.time, error=why, warnings=flags)


def gather(user: User, plan: Plan, reads: list[Item], cautions: list[str]) -> list[dict[str, Any]]:
    """What speaks against it, the baseline, then what the conversation read.

    Masked as for the audit log, so that the page, the digest and the log all hold the same bytes.
    """
    hidden = readers.hidden_from_some(plan.service)
    told = [one for one in cautions if not readers.given_away(user, plan.service, one)]
    items = [_item(CAUTIONS, {}, result={CAUTIONS: told})] if told else []
    items += _baseline(user, plan, hidden)
    attached = [(item.tool, item.arguments) for item in items]
    for read in reads:
        said = [read.arguments, read.result, read.error.split()]
        if hidden and (queries.named_among(hidden, said) or readers.given_away(user, plan.service, said)):
            items.append(left_out(read, LEFT_OUT))
        elif (read.tool, read.arguments) not in attached or read.warnings:
            items.append(read)
    shown: list[dict[str, Any]] = storable([item.model_dump(mode="json") for item in items])
    return map_text(mask_secrets(shown), mask_personal)


def cautions_in(proposal: Proposal) -> list[str]:
    """What was known against it when it was proposed."""
    return list(proposal.attached(CAUTIONS).get(CAUTIONS, []))


def incident_behind(user: User, service: Service, reads: list[Item]) -> Incident | None:
    """The incident that a proposal is about, when its service has none: the alert is often a dependent's.

    It is the latest for which the service was ranked as a cause; or else, if it is unwell, its dependents' worst.
    """
    # Each shows on the other's page, so both must have the same readers.
    alike = queries.open_incidents(user).exclude(service__restricted=True)
    if service.restricted:
        alike = queries.open_incidents(user).filter(service__restricted=True, service__owner=service.owner)
    for read in reversed(reads):
        ranking = (read.tool == "rank_causes" and read.result) or {}
        ranked = any(cause.get("service") == service.name for cause in ranking.get("causes", []))
        number = incident_number(ranking.get("incident") or "")
        if ranked and number and (found := alike.filter(number=number).first()):
            return found
    if service.status in (Service.Status.DEGRADED, Service.Status.DOWN):
        return alike.filter(service__in=dependents(user, service)).first()
    return None
