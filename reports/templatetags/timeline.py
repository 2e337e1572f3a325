from typing import Any

from django import template

from accounts.models import User
from approvals.models import Status
from incidents.models import Incident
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
