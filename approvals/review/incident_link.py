"""Which incident a proposal is about, when its service has none: the alert is often a victim's."""

from accounts.models import User
from approvals.review.briefing import dependents
from approvals.review.evidence import Item
from incidents import queries
from incidents.models import Incident, Service, incident_number


def behind(user: User, service: Service, reads: list[Item]) -> Incident | None:
    """The latest for which it was ranked as a cause; or else, if it is unwell, the worst of its dependents'."""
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
