"""What `approvals` asks of diagnosis: what speaks against a write, and what is still wrong after one."""

from datetime import datetime, timedelta
from typing import Any

from django.db.models import Q
from django.utils import timezone

from accounts.models import User
from agent.findings.permits import gatherer_for
from agent.models import ToolCall
from diagnosis import detectors
from diagnosis.findings import queries as findings
from incidents import queries, readers
from incidents.models import UNRESOLVED, Incident, Service

LATELY = timedelta(minutes=15)
READING_S = 8
LEAST = 0.1  # the size of an anomaly that is worth watching
SETTLING = timedelta(seconds=3)  # requests that were under way during a run may still fail after it
WATCHED = ("log", "metric", "silence", "kubernetes", "datastore")


def cautions(
    user: User, action: str, arguments: dict[str, Any], service: Service, incident: Incident | None
) -> list[str]:
    """From the latest diagnosis that concerns the service: this person's own, or an open incident's finding."""
    ranking = _latest_ranking(user, service, incident)
    if not ranking:
        return []
    cause = next((each for each in ranking["causes"] if each["service"] == service.name), None)
    if cause and (why := cause["against"].get(action)):
        said = f"Diagnosis speaks against it: {why}."
    elif cause and cause is ranking["causes"][0]:
        return [] if cause["ongoing"] else [f"Diagnosis shows that {service} has recovered."]
    elif ranking["thin"]:
        return []
    elif ranking["causes"]:
        said = f"Diagnosis names {ranking['causes'][0]['service']} as the likely cause, and not {service}."
    else:
        said = f"Diagnosis found no fault in {service}."
    hidden = queries.spoken_of(readers.hidden_from_some(service), said)
    return ["Diagnosis finds the likely cause elsewhere." if hidden else said]


def _latest_ranking(user: User, service: Service, incident: Incident | None) -> dict[str, Any] | None:
    asked = ToolCall.objects.filter(
        user=user, tool="rank_causes", created_at__gt=timezone.now() - LATELY, code=""
    )
    known = [
        (call.created_at, call.result) for call in asked.exclude(ended_at=None).order_by("-created_at")[:5]
    ]
    about = Q(service=service) | Q(findings__service=service) | Q(pk=incident.pk if incident else 0)
    for each in queries.incidents(user).filter(about, status__in=UNRESOLVED).distinct()[:5]:
        known += [(found.checked_at, found.ranking) for found in [findings.current(each)] if found]
    relevant = [
        (at, ranking)
        for at, ranking in known
        if "path" in ranking  # one that 0.1 stored has no objections
        and service.name in [ranking["service"], *(cause["service"] for cause in ranking["causes"])]
    ]
    return max(relevant, key=lambda each: each[0])[1] if relevant else None


def anomalies(user: User, service: Service, incident: Incident | None, since: datetime) -> list[str] | None:
    names = {service.name, incident.service_name if incident else ""} - {""}
    snapshot = gatherer_for(user, user, READING_S, only=names).gather(None, service.name)
    seen = snapshot.services.values()
    sources = {"logs", "metrics", "kubernetes", "postgres", "redis"}
    if any(each.failed for each in seen) or not any(sources & set(each.sources) for each in seen):
        return None
    return [
        f"{name}: {each.text}"
        for name, its in detectors.detect(snapshot).items()
        for each in its
        if each.source in WATCHED
        and each.size >= LEAST
        and each.ongoing
        and (not each.last or each.last > since + SETTLING)
    ]
