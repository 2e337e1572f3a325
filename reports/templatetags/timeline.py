from typing import Any

from django import template

from accounts.models import User
from incidents.models import Incident
from reports.health_chart import WIDTH, chart
from reports.timeline import timeline

register = template.Library()

SHOWN = 100


@register.inclusion_tag("reports/health.html")
def health_chart(user: User, incident: Incident) -> dict[str, Any]:
    return {"chart": chart(user, incident), "width": WIDTH}


@register.inclusion_tag("reports/timeline.html", name="timeline")
def latest_entries(user: User, incident: Incident) -> dict[str, Any]:
    found = timeline(user, incident).entries
    return {"incident": incident, "entries": found[-SHOWN:], "is_cut": len(found) > SHOWN}
