"""The timeline is stored nowhere. It is read from the rows themselves, as one person may see them."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice

from django.db.models import Count, Max, Min, Q, QuerySet
from django.db.models.functions import TruncMinute
from django.utils import timezone

from accounts.models import User
from agent.chat import sharing
from agent.models import Answer, ToolCall
from approvals import queries as approvals
from approvals.models import Decision, Proposal, Status
from audit.models import Entry as AuditEntry
from core.templatetags.ui import words
from core.text import shorten
from incidents import queries as incidents
from incidents.alerts.models import Alert
from incidents.alerts.queries import alerts_of
from incidents.changes.queries import changes
from incidents.models import Incident
from incidents.notes.queries import notes
from incidents.response import afterwards

CHANGES_BEFORE = timedelta(hours=6)
UNDATED_LENGTH = timedelta(days=1)  # of an imported incident that was resolved at no stated time
MAX_OF_A_KIND = 500
RESOLVED = "Resolved"
# Audit events, each with its title. That is filled in from the entry's data.
_RESPONSE = {
    "incident.acknowledged": "Acknowledged",
    "incident.assigned": "Assigned to {after[assignee]}",
    "incident.escalated": "Escalated to {to}",
    "incident.moved": "Moved to the service {after[service]}",
    "incident.merged": "Merged into {into}",
    "incident.absorbed": "{merged} was merged into it",
    "incident.unmerged": "Unmerged from {out_of}",
    "incident.released": "{unmerged} was unmerged from it",
    "incident.flapping": "{alert} is flapping",
    "incident.settled": "Its alerts stopped flapping",
    "incident.resolved": "Resolved without a signature",
}
_TO_NOTHING = {"incident.assigned": "Left to nobody", "incident.moved": "Moved to no service"}


@dataclass(frozen=True)
class Entry:
    time: datetime
    kind: str  # incident, alert, change, note, update, finding, proposal, decision or outcome
    title: str
    actor: str = ""
    text: str = ""  # a finding's is Markdown
    url: str = ""
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Timeline:
    entries: list[Entry]  # oldest first
    truncated: bool

    def of_kind(self, *kinds: str) -> list[Entry]:
        return [entry for entry in self.entries if entry.kind in kinds]


def end_of(incident: Incident) -> datetime:
    return timezone.now() if incident.is_open else incident.resolved_at or incident.opened_at + UNDATED_LENGTH


# Each source yields its newest entries first, so the limit drops the oldest.


def _undone_resolution(incident: Incident, reopening: AuditEntry) -> datetime | None:
    """When a reopened incident had been resolved: from the audit entry, or else from the proposal."""
    if time := reopening.data.get("resolved_at"):
        return datetime.fromisoformat(time)
    signed = Proposal.objects.filter(incident=incident, action="resolve_incident", status=Status.SUCCEEDED)
    last: datetime | None = signed.filter(ended_at__lte=reopening.time).aggregate(at=Max("ended_at"))["at"]
    return last


def _incident_events(incident: Incident) -> Iterator[Entry]:
    if incident.resolved_at:
        yield Entry(incident.resolved_at, "incident", RESOLVED)
    logged = AuditEntry.objects.filter(incident=incident.id).order_by("-seq")
    for row in logged.filter(event="incident.updated")[: MAX_OF_A_KIND + 1]:
        before, after = row.data["before"], row.data["after"]
        edits = [
            f"{name} from {before[name]} to {value}" if name in ("severity", "status") else f"the {name}"
            for name, value in after.items()
            if before.get(name, value) != value
        ]
        if edits:
            yield Entry(row.time, "incident", f"Changed {', '.join(edits)}", row.actor)
        if before["status"] == "resolved" != after["status"] and (time := _undone_resolution(incident, row)):
            yield Entry(time, "incident", RESOLVED)
    opener = logged.filter(event="incident.opened").values_list("actor", flat=True).first()
    yield Entry(incident.opened_at, "incident", "Opened", opener or "")


def _response(user: User, incident: Incident) -> Iterator[Entry]:
    logged = AuditEntry.objects.filter(incident=incident.id, event__in=_RESPONSE).order_by("-seq")
    for row in logged[: MAX_OF_A_KIND + 1]:
        title = _RESPONSE[row.event].format(**row.data)
        if row.event in _TO_NOTHING and not any(row.data["after"].values()):
            title = _TO_NOTHING[row.event]
        elif row.event == "incident.moved" and row.service in incidents.hidden_from(user):
            title = "Moved to another service"
        yield Entry(row.time, "incident", title, row.actor, row.data.get("rationale", ""))


def _updates(incident: Incident) -> Iterator[Entry]:
    for update in afterwards.updates(incident)[: MAX_OF_A_KIND + 1]:
        yield Entry(update.created_at, "update", "Status update", str(update.author), update.text)


def _alerts(rows: QuerySet[Alert], moment: str, verb: str) -> Iterator[Entry]:
    """One entry for an alert's firings in one minute, so that a storm is a few lines."""
    groups = (
        rows.exclude(**{moment: None})
        .values("name", minute=TruncMinute(moment))
        .annotate(time=Min(moment), count=Count("id"), text=Min("summary"))
    )
    for group in groups.order_by("-time", "name")[: MAX_OF_A_KIND + 1]:
        title = f"{group['name']} {verb}" + (f" ({group['count']:,} alerts)" if group["count"] > 1 else "")
        yield Entry(group["time"], "alert", title, text=group["text"] if verb == "fired" else "")


def _changes(user: User, incident: Incident) -> Iterator[Entry]:
    """Changes to its service, and to all that the service depends on."""
    services = reached = {service.pk for service in incident.services()}
    while reached:
        below = incidents.services(user, retired=True).filter(dependents__in=reached)
        reached = set(below.values_list("pk", flat=True)) - services
        services = services | reached
    window = (incident.opened_at - CHANGES_BEFORE, end_of(incident))
    for change in changes(user).filter(service__in=services, time__range=window)[: MAX_OF_A_KIND + 1]:
        title = f"{change.kind.capitalize()} of {change.service} {change.version}".strip()
        url = change.service.get_absolute_url()
        yield Entry(change.time, "change", title, change.author, change.summary, url)


def _notes(user: User, incident: Incident) -> Iterator[Entry]:
    for note in notes(user).filter(incident__in=incident.with_merged())[: MAX_OF_A_KIND + 1]:
        yield Entry(note.created_at, "note", "Note", note.byline, note.text)


def _findings(user: User, incident: Incident) -> Iterator[Entry]:
    """Each turn's last answer in the shared conversation. Private ones stay private, even from their owner."""
    shared = sharing.readable_by(user).filter(incident__in=incident.with_merged())
    answers = Answer.objects.filter(
        turn__conversation__in=shared, turn__resumes=None, turn__ending="answered"
    )
    last_ids = answers.values("turn").annotate(last=Max("id")).values("last")
    rows = Answer.objects.filter(pk__in=last_ids).select_related("turn__conversation", "turn__author")
    for answer in rows.order_by("-id")[: MAX_OF_A_KIND + 1]:
        turn, warnings = answer.turn, tuple(answer.warnings)
        title = "Findings" if turn.author.is_system else f"Answer to {turn.author}: {shorten(turn.text, 100)}"
        url = f"{turn.conversation.get_absolute_url()}#answer-{answer.pk}" if user.is_engineer else ""
        yield Entry(answer.created_at, "finding", title, answer.model, answer.text, url, warnings)


def _decision(proposal: Proposal, decision: Decision) -> Entry:
    how = " as its own requester" if decision.self_approval else ""
    how = " by break-glass" if decision.break_glass else how
    title = f"{'Signed' if decision.approved else 'Refused'} {proposal}{how}"
    url = proposal.get_absolute_url()
    return Entry(decision.created_at, "decision", title, str(decision.user), decision.rationale, url)


def proposals_about(user: User, incident: Incident) -> QuerySet[Proposal]:
    """Those on the incident, on its services while it lasted, and on anything from a conversation about it."""
    together = incident.with_merged()
    calls = ToolCall.objects.filter(turn__conversation__incident__in=together).exclude(proposal=None)
    related = Q(incident__in=together) | Q(pk__in=calls.values("proposal"))
    if services := incident.services():
        names = [name for service in services for name in service.names]
        during = Q(created_at__range=(min(one.opened_at for one in together), end_of(incident)))
        during &= Q(service__in=services) | Q(service_ids__has_any_keys=names)
        related |= during & ~Q(action="resolve_incident")
    return approvals.proposals(user).filter(related).defer("evidence")


def _proposals(user: User, incident: Incident) -> Iterator[Entry]:
    rows = proposals_about(user, incident).prefetch_related("decisions__user")
    for proposal in rows[: MAX_OF_A_KIND + 1]:
        url = proposal.get_absolute_url()
        if not proposal.is_under_way:
            ended = proposal.ended_at or proposal.created_at
            effect = f" (effect: {words(proposal.effect)})" if proposal.effect else ""
            text = f"{proposal.outcome} {proposal.effect_detail}".strip()
            yield Entry(ended, "outcome", f"{proposal}: {proposal.status}{effect}", text=text, url=url)
        yield from (_decision(proposal, decision) for decision in list(proposal.decisions.all())[::-1])
        requester = proposal.requested_by.display_name
        yield Entry(proposal.created_at, "proposal", f"Proposed {proposal}", requester, proposal.reason, url)


def timeline(user: User, incident: Incident) -> Timeline:
    """Give it an incident from `queries.incident`."""
    alerts = alerts_of(incident)
    sources = [
        _changes(user, incident),
        _alerts(alerts, "started_at", "fired"),
        _incident_events(incident),
        _alerts(alerts.filter(status=Alert.Status.RESOLVED), "ended_at", "cleared"),
        _alerts(alerts.filter(status=Alert.Status.VANISHED), "ended_at", "vanished from its monitor"),
        _response(user, incident),
        _notes(user, incident),
        _updates(incident),
        _findings(user, incident),
        _proposals(user, incident),
    ]
    found = [list(islice(source, MAX_OF_A_KIND + 1)) for source in sources]
    entries = [entry for some in found for entry in reversed(some[:MAX_OF_A_KIND])]
    truncated = any(len(some) > MAX_OF_A_KIND for some in found)
    return Timeline(sorted(entries, key=lambda entry: entry.time), truncated)
