"""Storing a finding, and recording the true cause."""

from typing import Any

from django.dispatch import Signal
from django.utils import timezone

from accounts.models import Role, User
from audit.recording import audited, record
from core.errors import Conflict, Refusal, listing
from core.text import storable
from core.web import live
from diagnosis.findings import queries
from diagnosis.models import MAX_CAUSE, Finding, RecordedCause
from incidents import queries as incidents
from incidents import readers
from incidents.models import Incident, Service
from masking import mask_secrets

KEPT = 10  # of one incident

# With `finding` and `previous`, inside the transaction that stored a finding that says something new.
finding_made = Signal()


def store(incident: Incident, ranking: dict[str, Any], prompted_by: str = "") -> Finding:
    """One that says nothing new takes the place of the last."""
    if last := incident.findings.first():
        ranking = _remembering(last, ranking, firing=incident.alert_state == Incident.AlertState.FIRING)
    cause: dict[str, Any] = next(iter(ranking["causes"]), {})
    made = Finding(
        incident=incident,
        ranking=ranking,
        service=Service.objects.filter(name=cause.get("service", "")).first(),
        kind=cause.get("kind", ""),
        thin=ranking["thin"],
        prompted_by=prompted_by,
    )
    with audited():
        previous = incident.findings.first()
        made.difference = _difference(previous, made) if previous else ""
        live.announce(incident.topic)
        if previous and not made.difference:
            previous.ranking, previous.checked_at = ranking, made.checked_at
            previous.save()
            return previous
        made.save()
        incident.findings.filter(pk__in=list(incident.findings.values_list("pk", flat=True)[KEPT:])).delete()
        finding_made.send(Finding, finding=made, previous=previous)
    return made


def _remembering(last: Finding, ranking: dict[str, Any], *, firing: bool) -> dict[str, Any]:
    """A cure takes the evidence away: a health check passes again, or a lock is gone. The cause stays what it was."""
    now: dict[str, Any] = next(iter(ranking["causes"]), {})
    faded = ranking["thin"] or (now.get("service"), now.get("kind")) == (last.cause.get("service"), "unknown")
    if last.thin or not last.cause or (now.get("ongoing") and not faded):
        return ranking
    ongoing = now["ongoing"] if now else firing and last.cause["ongoing"]
    cause = last.cause | {"ongoing": ongoing, "remedy": None, "no_remedy": "the fault no longer shows"}
    return dict(last.ranking) | {"causes": [cause]}


def _difference(before: Finding, now: Finding) -> str:
    was, cause = before.cause, now.cause
    if was.get("service") != cause.get("service"):
        return f"Before, it named {was['service']}." if was else "Before, it had found no cause."
    if was.get("ongoing") != cause.get("ongoing"):
        return "The trouble has come back." if cause["ongoing"] else "The trouble has ended."
    if before.kind != now.kind:
        return f"Before, it said: {was['reason']}"
    if before.thin != now.thin:
        return "The evidence has become thin." if now.thin else "The evidence is no longer thin."
    return "The remedy has changed." if now.remedy and before.remedy != now.remedy else ""


def confirm(incident: Incident, *, user: User, finding: int) -> RecordedCause:
    """Marks the finding that the person saw as right."""
    user.require(Role.ENGINEER)
    with audited():
        seen = incident.findings.filter(pk=finding).first() if queries.current(incident) else None
        if not seen or not seen.service:
            raise Conflict(
                "no_finding", "That finding names no cause, or is gone. Name the true cause instead."
            )
        return _record(incident, user, seen.service, seen.cause["reason"], found_right=True)


def name_cause(incident: Incident, *, user: User, service: str = "", text: str = "") -> RecordedCause:
    user.require(Role.ENGINEER)
    text = mask_secrets(storable(text)).strip()
    if not (service or text) or len(text) > MAX_CAUSE:
        raise Refusal(
            "invalid",
            f"Give the service that was at fault, or say what happened in up to {MAX_CAUSE:,} characters.",
        )
    with audited():
        found = incidents.service(user, service, neighbours=False, retired=True) if service else None
        if hidden := readers.given_away(user, incident.service, [service, text]):
            raise Refusal(
                "restricted", f"Not everyone who reads {incident.id} may see {listing(sorted(hidden))}."
            )
        finding = incident.findings.first()
        return _record(
            incident,
            user,
            found,
            text,
            found_right=bool(found) and finding.service == found if finding else None,
        )


def _record(
    incident: Incident, user: User, service: Service | None, text: str, *, found_right: bool | None
) -> RecordedCause:
    fields = {
        "service": service,
        "text": text,
        "found_right": found_right,
        "author": user,
        "created_at": timezone.now(),
    }
    cause, _ = RecordedCause.objects.update_or_create(incident=incident, defaults=fields)
    record(
        "incident.cause_recorded",
        actor=user.username,
        **incident.audit_columns,
        cause=service.name if service else "",
        text=text,
        found_right=found_right,
    )
    live.announce(incident.topic)
    return cause
