from typing import Any

from django import template

from incidents.models import Service

register = template.Library()

RECENT = 5


@register.inclusion_tag("incidents/parts/changes.html")
def recent_changes(service: Service) -> dict[str, Any]:
    return {"changes": service.changes.all()[:RECENT]}
