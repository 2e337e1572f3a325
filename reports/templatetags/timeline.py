from typing import Any

from django import template
from django.db.models import F

from accounts.models import User
from approvals.models import Proposal, Status
from diagnosis.findings.queries import with_the_same_cause
from incidents.models import Incident
from incidents.response import merging
from reports.health_chart import WIDTH, chart
from reports.timeline import proposals_about, timeline

register = template.Library()

SHOWN = 100
WAITING_SHOWN = 3


@register.inclusion_tag("reports/health.html")
def health_chart(user: User, incident: Incident) -> dict[str, Any]:
    return {"chart": chart(user, incident), "width": WIDTH}


@register.inclusion_tag("reports/timeline.html", name="timeline")
def latest_entries(user: User, incident: Incident) -> dict[str, Any]:
    found = timeline(user, incident).entries
    return {"incident": incident, "entries": found[-SHOWN:], "is_cut": len(found) > SHOWN}


@register.simple_tag
def waiting_proposals(user: User, incident: Incident) -> list[Any]:
    """Those about the incident that need a person: to sign them, or to settle them."""
    return list(
        proposals_about(user, incident).filter(status__in=[Status.PENDING, Status.UNKNOWN])[:WAITING_SHOWN]
    )


@register.simple_tag
def latest_run(user: User, incident: Incident) -> Proposal | None:
    """The last remedy that was signed for the incident, unless it waits to be settled."""
    signed = [Status.APPROVED, Status.RUNNING, Status.SUCCEEDED, Status.FAILED]
    remedies = proposals_about(user, incident).exclude(action="resolve_incident")
    return remedies.filter(status__in=signed).order_by(F("ended_at").desc(nulls_first=True), "-pk").first()


@register.inclusion_tag("incidents/parts/same_cause.html")
def same_cause(user: User, incident: Incident) -> dict[str, Any]:
    """Offers to merge those with one likely cause into the cause's own incident, or else into the oldest."""
    same = [one.pk for one in with_the_same_cause(user, incident)]
    others = list(merging.candidates(user, incident).filter(pk__in=same))
    if not others:
        return {}
    cause = incident.findings.all()[0].service
    into = min([incident, *others], key=lambda one: (one.service != cause, one.number))
    offers = [(one, one) for one in others[:WAITING_SHOWN]] if into == incident else [(into, incident)]
    return {"user": user, "cause": cause, "into": into, "offers": offers}
