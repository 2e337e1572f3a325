"""Stores a delivery in short transactions. Any of them can be repeated, so a sender may always try again."""

import json
from operator import attrgetter

from audit.recording import audited
from core.pacing import pacer
from incidents import signals
from incidents.alerts import grouping
from incidents.alerts.drafts import Draft, Drafter, Place, key_of
from incidents.alerts.models import Alert
from incidents.alerts.news import News, news_of
from incidents.loading import bulk
from incidents.models import UNRESOLVED, Incident
from integrations.alerts.reports import Delivery

CHANGING = ["latest", "status", "severity", "ended_at", "as_of"]
PLAIN_FIELDS = [field.attname for field in Alert._meta.concrete_fields if field.name not in ("id", "labels")]


class _Chunk:
    """One transaction's work."""

    def __init__(self, drafts: list[Draft], actor: str) -> None:
        self.actor = actor
        known = Alert.objects.filter(key__in={draft.alert.key for draft in drafts}, latest=True)
        self.latest = {alert.key: alert for alert in known}
        numbers = {alert.incident_id for alert in self.latest.values()}
        self.incidents = Incident.objects.select_related("service").in_bulk(numbers - {None})
        self.open: dict[Place, Incident] = {}
        self.new: list[Alert] = []
        self.changed: set[str] = set()
        self.stored = dict(self.latest)

    def _incident_for(self, draft: Draft) -> Incident:
        if not (found := self.open.get(draft.place)):
            found = grouping.incident_for(draft, actor=self.actor)
            found = self.open[draft.place] = self.incidents.setdefault(found.number, found)
        return found

    def take(self, draft: Draft) -> None:
        alert, last = draft.alert, self.latest.get(draft.alert.key)
        if last is None:
            self._add(draft)
            return
        news = news_of(draft.report, last, self.incidents.get(last.incident_id))
        if news is not News.NONE:
            self.changed.add(alert.key)
        if news is News.CHANGE:
            last.status, last.as_of = alert.status, alert.as_of or last.as_of
            last.ended_at = last.ended_at or alert.ended_at
            if alert.status == Alert.Status.FIRING:
                last.severity = alert.severity
        elif news is News.OUTLASTED:
            last.latest, last.status, alert.previous_start = False, Alert.Status.MOVED, last.previous_start
            self._add(draft)
        elif news is News.FIRING:
            last.latest, alert.previous_start = False, last.started_at
            if last.status != Alert.Status.RESOLVED:
                alert.incident_id = last.incident_id  # so that how this one ends still counts there
            if last.status == Alert.Status.FIRING:
                last.status = Alert.Status.RESOLVED
            self._add(draft)

    def _add(self, draft: Draft) -> None:
        if draft.alert.status == Alert.Status.FIRING:
            draft.alert.incident_id = self._incident_for(draft).number
        self.latest[draft.alert.key] = draft.alert
        self.new.append(draft.alert)

    def save(self, group: str, left_out: int) -> None:
        changed = [self.stored[key] for key in self.changed & self.stored.keys()]
        worst: dict[int | None, str] = {}
        for alert in self.latest.values():
            if alert.status == Alert.Status.FIRING:
                worst[alert.incident_id] = min(alert.severity, worst.get(alert.incident_id, alert.severity))
        for number in worst.keys() & self.incidents.keys():
            grouping.escalate(self.incidents[number], worst[number], actor=self.actor)
        # As an update by key, in one statement: `bulk_update` composes a CASE for every value.
        Alert.objects.bulk_create(
            changed, update_conflicts=True, unique_fields=["id"], update_fields=CHANGING
        )
        plain = attrgetter(*PLAIN_FIELDS)
        rows = [[*plain(one), json.dumps(one.labels)] for one in self.new]
        bulk.insert(Alert, [*PLAIN_FIELDS, "labels"], rows)
        with_new = {alert.incident_id for alert in self.new}
        touched = with_new | {alert.incident_id for alert in changed} | (set(worst) if left_out else set())
        for number in sorted(self.incidents.keys() & touched):
            incident = self.incidents[number]
            if left_out:
                incident.unsent_alerts[group] = left_out
            grouping.review(incident, actor=self.actor, has_new=number in with_new)


def _nothing_unsent(group: str, actor: str) -> None:
    waiting = Incident.objects.filter(status__in=UNRESOLVED, unsent_alerts__has_key=group)
    for number in list(waiting.values_list("number", flat=True)):
        with audited():
            incident = Incident.objects.get(number=number)
            incident.unsent_alerts.pop(group, None)
            grouping.review(incident, actor=actor)


def store(delivery: Delivery, *, source: str, actor: str) -> None:
    group = f"group-{key_of(source, delivery.group)}"
    concerned: set[int] = set()
    # Drafting between transactions leaves the lock free, so that signing goes on during a storm.
    for drafts in Drafter(source).chunks(delivery.reports):
        pacer.give_way()
        with audited():
            chunk = _Chunk(drafts, actor)
            for draft in drafts:
                chunk.take(draft)
            chunk.save(group, delivery.left_out)
        concerned |= chunk.incidents.keys()
        pacer.give_way()
    if not delivery.left_out:
        _nothing_unsent(group, actor)
    signals.delivery_stored.send(Incident, incidents=concerned)
