from typing import Any

from django import template

from accounts.models import User
from agent.timeline import entries
from incidents.models import Incident

register = template.Library()

SHOWN = 100


@register.inclusion_tag("agent/parts/timeline.html")
def timeline(user: User, incident: Incident) -> dict[str, Any]:
    found = entries.timeline(user, incident).entries
    return {"incident": incident, "entries": found[-SHOWN:], "is_cut": len(found) > SHOWN}
