from django import template

from incidents.models import Service
from incidents.oncall.queries import Schedule, covering

register = template.Library()


@register.inclusion_tag("oncall/facts.html")
def on_call(service: Service | None) -> dict[str, Schedule]:
    return {"schedule": covering(service)}
