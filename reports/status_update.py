"""The draft of a status update, made from records. A person edits it before it is sent."""

from django.utils import timezone

from accounts.models import User
from approvals.models import RAN, Status
from core.templatetags.ui import duration, words
from core.text import shorten
from diagnosis.findings import queries as findings
from incidents import queries, readers
from incidents.models import Incident
from incidents.response.models import MAX_UPDATE
from reports.timeline import proposals_about

MAX_ACTIONS = 3
MAX_SERVICES = 5


def _state(incident: Incident) -> str:
    if incident.undated or not (incident.is_open or incident.resolved_at):
        return f"It is {incident.status}."
    lasted = duration((incident.resolved_at or timezone.now()) - incident.opened_at)
    if not incident.is_open:
        return f"It is resolved, after {lasted}."
    who = f"{incident.assignee} is working on it" if incident.assignee else "Nobody has taken it yet"
    return f"It has been open for {lasted}. {who}."


def draft(user: User, incident: Incident) -> str:
    lines = [f"{incident.id} ({incident.severity}): {incident.title}", _state(incident)]
    lines += [f"{service} is {service.condition}." for service in incident.services()[:MAX_SERVICES]]
    if recorded := findings.recorded_cause(incident):
        lines.append(f"The cause: {recorded}")
    elif (finding := findings.current(incident)) and not finding.thin and finding.service:
        lines.append(f"The likely cause is in {finding.service}.")
    if incident.is_open and incident.alert_state == Incident.AlertState.CLEARED:
        lines.append("Its alerts have cleared.")
    actions = proposals_about(user, incident).filter(status__in=[*RAN, Status.PENDING])
    for one in list(actions.exclude(action="resolve_incident")[:MAX_ACTIONS])[::-1]:
        effect = f" (effect: {words(one.effect)})" if one.effect else ""
        lines.append(
            f"{one.title}: {'waits for a signature' if one.status == Status.PENDING else one.status}{effect}."
        )
    hidden = readers.hidden_from_some(incident.service)
    return shorten("\n".join(line for line in lines if not queries.spoken_of(hidden, line)), MAX_UPDATE)
