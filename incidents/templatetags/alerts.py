"""What pages show about alerts and their monitors."""

from typing import Any

from django import template

from accounts.models import User
from incidents.alerts import watchdogs
from incidents.alerts.models import Alert
from integrations.alerts.kubernetes import KINDS, PODS, subject_of
from integrations.alerts.reports import folded

register = template.Library()


@register.inclusion_tag("incidents/parts/quiet_monitoring.html")
def quiet_monitoring(user: User) -> dict[str, Any]:
    return {"watchdogs": list(watchdogs.quiet()), "user": user}


@register.filter
def about(alert: Alert) -> str:
    """What tells it from other alerts of its name. On an exporter's alert, `pod` may be the exporter's."""
    labels = folded(alert.labels)
    subject = subject_of(alert.name, labels)
    if subject and subject.exported and not subject.workloads:
        return str(subject)
    order = [*KINDS, *PODS] if subject and subject.exported else [*PODS, "instance"]
    return next(filter(None, map(labels.get, order)), "")
