"""Notifications about incidents and their status updates: who hears them, and what they say."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from audit.rationales import for_the_record
from core.templatetags.ui import duration
from incidents import queries, readers
from incidents.models import Incident
from incidents.oncall.queries import ShiftRecord, to_page
from incidents.response.models import MAX_UPDATE, Update
from integrations.excerpts import one_line
from notifications.subjects import Audience, Message, Subject, Tone, queue

INCIDENT, ESCALATION, UPDATE = "incident", "incident_escalation", "update"
# What happened, within the events `incident` and `incident_escalation`.
OPENED, RAISED, REOPENED, RESOLVED, ASSIGNED = "opened", "raised", "reopened", "resolved", "assigned"
TO_NEXT, TO_TEAM = "to_next", "to_team"
PAGED = (Incident.Severity.SEV1, Incident.Severity.SEV2)
MAX_LINE = 240
LEFT_OUT = "A line that names a restricted service is left out."
_UNHEARD = "No channel is set to hear of this incident, so nobody was told."
_TONES: dict[str, Tone] = {"SEV1": "failure", "SEV2": "warning", "SEV3": "info"}
_HEADLINES = {
    OPENED: "Opened",
    RAISED: "Raised",
    REOPENED: "Reopened",
    RESOLVED: "Resolved",
    ASSIGNED: "Assigned to you",
    TO_NEXT: "Not acknowledged",
    TO_TEAM: "Still not acknowledged",
}


def tell(news: str, incident: Incident) -> None:
    """The news of a merged incident is that of the one that holds it."""
    if not incident.merged_into_id:
        queue(ESCALATION if news in (TO_NEXT, TO_TEAM) else INCIDENT, incident, status=news)


def names(shifts: Sequence[ShiftRecord]) -> list[str]:
    """All that a channel's `people` may call them."""
    return [name for shift in shifts for name in (shift.person, shift.contact) if name]


class AboutIncident(Subject):
    """What all news of an incident shares."""

    @cached_property
    def incident(self) -> Incident:
        return Incident.objects.select_related("service__owner").get(pk=self.notification.subject_id)

    def audience(self) -> Audience:
        """The teams that own its services."""
        teams = [service.owner.name for service in self.incident.services() if service.owner]
        service = self.incident.service
        if not (service and service.restricted and service.owner):
            return Audience(teams)
        insiders = list(readers.people(service).values_list("username", flat=True))
        return Audience(teams, restricted_to=[service.owner.name], insiders=insiders)

    def responders(self) -> list[str]:
        """Its assignee, and for a SEV1 or SEV2 whoever is on call."""
        incident = self.incident
        on_call = names(to_page(incident.service)[0]) if incident.severity in PAGED else []
        return [*on_call, *([incident.assignee.username] if incident.assignee else [])]

    def audit_columns(self) -> dict[str, Any]:
        return self.incident.audit_columns

    def compose(self, headline: str, lines: list[str], tone: Tone, *, in_full: bool) -> Message:
        incident, path = self.incident, self.incident.get_absolute_url()
        if not in_full:
            return Message(f"{headline}: {incident.id}", path, ["Its service is restricted."], tone)
        hidden = readers.hidden_from_some(incident.service)
        lines = [LEFT_OUT if queries.spoken_of(hidden, line) else line for line in lines]
        where = f" on {incident.service}" if incident.service else ""
        return Message(f"{headline}: {incident.id}, {incident.severity}{where}", path, lines, tone)

    @property
    def title(self) -> str:
        return one_line(for_the_record(self.incident.title), MAX_LINE)


class IncidentSubject(AboutIncident):
    events = [INCIDENT, ESCALATION]
    digest_path = "/incidents/?status=unresolved"

    def is_obsolete(self) -> bool:
        incident, news = self.incident, self.notification.subject_status
        is_answered = self.notification.kind == ESCALATION and incident.acknowledged_at
        return bool(is_answered or incident.merged_into_id) or incident.is_open == (news == RESOLVED)

    def audience(self) -> Audience:
        incident, news, teams = self.incident, self.notification.subject_status, super().audience()
        if news == ASSIGNED:
            return replace(teams, people=[str(incident.assignee or "")], only_people=True)
        if news == TO_NEXT:
            return replace(teams, people=names(to_page(incident.service)[1]), only_people=True)
        if news == TO_TEAM:  # one that no team owns is every team's
            return replace(teams, teams=teams.teams or None)
        return replace(teams, people=self.responders(), if_unheard=_UNHEARD if news == OPENED else "")

    def message(self, *, in_full: bool) -> Message:
        incident, news = self.incident, self.notification.subject_status
        lines = [self.title]
        if news == RESOLVED:
            if incident.resolved_at and not incident.undated:
                lines.append(f"It was open for {duration(incident.resolved_at - incident.opened_at)}.")
            return self.compose(_HEADLINES[news], lines, "success", in_full=in_full)
        if incident.service:
            lines.append(f"{incident.service} is {incident.service.condition}.")
        if incident.acknowledged_at and incident.assignee:
            lines.append(f"{incident.assignee} has it.")
        else:
            lines.append("Nobody has acknowledged it. Open the link to do so.")
        if on_call := to_page(incident.service)[0]:
            lines.append(one_line(f"On call: {', '.join(shift.person for shift in on_call)}.", MAX_LINE))
        return self.compose(_HEADLINES[news], lines, _TONES[incident.severity], in_full=in_full)


class UpdateSubject(AboutIncident):
    events = [UPDATE]

    @cached_property
    def update(self) -> Update:
        return Update.objects.get(pk=self.notification.subject_id)

    @cached_property
    def incident(self) -> Incident:
        return self.update.incident

    def is_obsolete(self) -> bool:
        return False

    def message(self, *, in_full: bool) -> Message:
        written = [one_line(line, MAX_UPDATE) for line in self.update.text.splitlines() if line.strip()]
        return self.compose("Update", [f"From {self.update.author}:", *written], "info", in_full=in_full)
