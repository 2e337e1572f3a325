"""What has happened to a proposal's service, or to one that it depends on, since the proposal was made."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Q

from accounts.models import User
from approvals import queries
from approvals.models import RAN, Proposal, Status
from audit.models import Entry
from core.text import shorten
from incidents import queries as catalog
from incidents.alerts.models import Alert
from incidents.changes.queries import changes
from incidents.models import Incident, Service

MAX_NEWS = 5  # of each kind
MAX_LENGTH = 200
LONGEST_RUN = timedelta(hours=3)


@dataclass(frozen=True)
class News:
    time: datetime
    text: str


def news_since(user: User, proposal: Proposal, service: Service) -> list[News]:
    """As this person may see it, the newest first."""
    since = proposal.created_at
    near = [service, *catalog.services(user).filter(dependents=service)]
    found = [*_health(near, since), *_runs(user, near, since), *_alerts(near, since)]
    for change in changes(user).filter(service__in=near, time__gt=since)[:MAX_NEWS]:
        found.append(News(change.time, f"{change} {change.version} {change.summary}".strip()))
    for incident in catalog.incidents(user).filter(service__in=near, opened_at__gt=since)[:MAX_NEWS]:
        found.append(News(incident.opened_at, f"{incident} was opened: {incident.title}"))
    found.sort(key=lambda item: item.time, reverse=True)
    return [News(item.time, shorten(item.text, MAX_LENGTH)) for item in found]


def _health(services: list[Service], since: datetime) -> Iterator[News]:
    """From the audit log, since a service's row forgets that it went down and came back."""
    names = [service.name for service in services if service.status_since > since]
    entries = Entry.objects.filter(event="service.status_changed", service__in=names, time__gt=since)
    for entry in entries.order_by("-seq")[:MAX_NEWS]:
        before, after = entry.data["before"]["status"], entry.data["after"]["status"]
        yield News(entry.time, f"{entry.service} went from {before} to {after}")


def _runs(user: User, services: list[Service], since: datetime) -> Iterator[News]:
    """Seconder's own, the proposal's included. A team's tool is filed under one of the services that it names."""
    earliest = (
        since - timedelta(seconds=settings.PROPOSAL_TTL_S) - LONGEST_RUN
    )  # lets an index bound the search
    runs = queries.proposals(user).filter(
        Q(service__in=services) | Q(service_ids__has_any_keys=[service.name for service in services]),
        Q(status=Status.RUNNING) | Q(status__in=RAN, ended_at__gt=since),
        created_at__gt=earliest,
    )
    for run in runs.defer("evidence")[:MAX_NEWS]:
        time = run.ended_at or run.execution.due_at
        yield News(time, f"Seconder ran {run}: {run.status}")


def _alerts(services: list[Service], since: datetime) -> Iterator[News]:
    """Those that joined an older incident. A new incident is news by itself."""
    older = Incident.objects.filter(service__in=services, opened_at__lte=since, resolved_at=None)
    for alert in Alert.objects.filter(incident__in=older, started_at__gt=since).order_by("-id")[:MAX_NEWS]:
        yield News(alert.started_at, f"The alert {alert.name} began firing")
