"""Which incident an alert belongs to, and what its alerts say of an incident. All inside `audited()`."""

from django.db.models import Min, Q

from audit.recording import record
from core.text import shorten
from core.web import live
from incidents import actions, readers, signals
from incidents.alerts.drafts import Draft
from incidents.alerts.models import Alert
from incidents.alerts.placing import Place
from incidents.models import MAX_TITLE, UNRESOLVED, Incident
from incidents.runbooks import queries as runbooks


def _why_apart(place: Place) -> str:
    if place.unknown_object:
        kept = f" It is kept with {place.service}, which is restricted, in case it is part of it."
        unknown = f"The alert is about {place.unknown_object} in Kubernetes, which is no service's workload."
        return unknown + kept if place.service else unknown
    fate = "is not in the catalog"
    if place.former:
        fate = "is retired" if place.former.retired_at else f"is now called {place.former}"
    return (
        f"The alert names the service {place.unknown_service}, which {fate}." if place.unknown_service else ""
    )


def stays_in(incident: Incident, draft: Draft, *, is_flapping: bool, actor: str) -> bool:
    """Whether an alert that fires again stays in its last incident, wherever its labels would put it.

    It does if a person corrected that incident's service. A flapping alert also reopens its incident.
    """
    place = draft.place
    if not readers.may_hold(incident.service, place.service):
        return False
    if incident.is_open or not is_flapping:
        return incident.is_open and incident.corrected
    if Incident.objects.filter(
        service=place.service, alert_group=place.group, status__in=UNRESOLVED
    ).exists():
        return False
    actions.change(incident.merged_into or incident, {"status": Incident.Status.OPEN}, actor=actor)
    incident.refresh_from_db()
    return True


def incident_for(draft: Draft, *, actor: str) -> Incident:
    """The open incident of the alert's place, or a new one."""
    place, alert = draft.place, draft.alert
    theirs = Incident.objects.filter(service=place.service, alert_group=place.group)
    if found := theirs.filter(status__in=UNRESOLVED).first():
        return found
    title = ": ".join(dict.fromkeys(filter(None, [alert.name, alert.summary])))
    if place.unknown_object:
        title = f"{title} ({place.unknown_object})"
    linked = runbooks.find(draft.report.runbook)
    incident = Incident(
        service=place.service,
        alert_group=place.group,
        alert_state=Incident.AlertState.FIRING,
        follows=theirs.filter(alerts__name=alert.name).first(),
        title=shorten(" ".join(title.split()), MAX_TITLE),
        severity=alert.severity,
        runbook=linked.slug if linked else place.service.runbook if place.service else "",
        summary="\n\n".join(filter(None, [alert.description, _why_apart(place)])),
    )
    return actions.add_incident(incident, actor=actor, more_coming=True)


def escalate(incident: Incident, severity: str, *, actor: str) -> None:
    """Before the alert is stored. Only one worse than all before it counts, so a person's downgrade stands."""
    if incident.is_open and severity < incident.severity:
        worst = incident.alerts.aggregate(worst=Min("severity"))["worst"]
        if worst is None or severity < worst:
            incident.refresh_from_db()  # an incident merged into it may have raised it already
            for one in filter(None, [incident, incident.merged_into]):
                if severity < one.severity:
                    actions.change(one, {"severity": severity}, actor=actor)


def _state(incident: Incident) -> str:
    together = incident.with_merged()
    alerts = Alert.objects.filter(incident__in=together)
    if any(one.unsent_alerts for one in together) or alerts.filter(status=Alert.Status.FIRING).exists():
        return Incident.AlertState.FIRING
    if alerts.filter(status=Alert.Status.SILENCED).exists():
        return Incident.AlertState.SILENCED
    unrecovered = Q(status=Alert.Status.VANISHED, latest=True) | Q(status=Alert.Status.MOVED)
    if alerts.filter(unrecovered).exists():
        return Incident.AlertState.VANISHED
    return Incident.AlertState.CLEARED if alerts.exists() else ""


def review(incident: Incident, *, actor: str, has_new: bool = False) -> None:
    """After its alerts changed. The audit log gets the incident's transitions, and no single alert.

    While it is flapping, the log gets none. `flapping.settle` records where they ended.
    """
    # The review of an incident merged into it may have changed these.
    incident.refresh_from_db(fields=["alert_state", "flapping_until"])
    before, incident.alert_state = incident.alert_state, _state(incident)
    incident.save(update_fields=["alert_state", "unsent_alerts"])
    if incident.alert_state not in (before, "") and not incident.flapping_until:
        record(f"incident.alerts_{incident.alert_state}", actor=actor, **incident.audit_columns)
    if has_new or incident.alert_state != before:
        signals.alerts_changed.send(Incident, incident=incident)
    live.announce(incident.topic)
    if incident.merged_into_id:
        review(Incident.objects.get(pk=incident.merged_into_id), actor=actor, has_new=has_new)
