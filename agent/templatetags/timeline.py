from typing import Any

from django import template

from accounts.models import User
from agent.timeline import entries, health
from incidents.models import Incident

register = template.Library()

SHOWN = 100


@register.inclusion_tag("agent/parts/health.html")
def health_chart(user: User, incident: Incident) -> dict[str, Any]:
    return {"chart": health.chart(user, incident), "width": health.WIDTH}


@register.inclusion_tag("agent/parts/timeline.html")
def timeline(user: User, incident: Incident) -> dict[str, Any]:
    found = entries.timeline(user, incident).entries
    return {"incident": incident, "entries": found[-SHOWN:], "is_cut": len(found) > SHOWN}
