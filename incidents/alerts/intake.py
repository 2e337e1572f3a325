"""Stores a delivery in short transactions. Any of them can be repeated, so a sender may always try again."""

from collections import defaultdict
from collections.abc import Iterable
from copy import copy
from datetime import datetime

from django.utils import timezone

from accounts.models import Token
from audit.recording import audited
from core.web import live
from incidents import signals
from incidents.alerts import flapping, grouping, repeats, watchdogs
from incidents.alerts.drafts import Draft, Drafter
from incidents.alerts.models import Alert, AlertPost
from incidents.alerts.news import News, news_of
from incidents.alerts.placing import Place, key_of
from incidents.models import UNRESOLVED, Incident
from integrations.alerts.reports import Delivery

CHANGING = ["latest", "status", "severity", "ended_at", "as_of", "due_at"]
# What becomes of a firing when a later one begins.
SUPERSEDED: dict[str, str] = {
    Alert.Status.FIRING: Alert.Status.RESOLVED,
    Alert.Status.SILENCED: Alert.Status.VANISHED,
}


class _Chunk:
    """One transaction's work."""

    def __init__(self, drafts: list[Draft], actor: str, token: Token | None) -> None:
        self.actor, self.token = actor, token
        known = list(Alert.objects.filter(key__in={draft.alert.key for draft in drafts}, latest=True))
        self.latest = defaultdict[str, dict[str, Alert]](dict)  # by key, then by scope
        for alert in known:
            self.latest[alert.key][alert.scope] = alert
        numbers = {alert.incident_id for alert in known}
        self.incidents = Incident.objects.select_related("service").in_bulk(numbers - {None})
        self.open: dict[Place, Incident] = {}
        self.new: list[Alert] = []
        self.changed: set[Alert] = set()
        self.flapping: dict[int, Alert] = {}  # by incident
        self.reported: dict[tuple[str, str], Alert] = {}  # the latest of each alert that this chunk reports
        self.critical = any(
            alert.severity == "SEV1" for alert in [*known, *(draft.alert for draft in drafts)]
        )

    def _incident_for(self, draft: Draft) -> Incident:
        if not (found := self.open.get(draft.place)):
            found = grouping.incident_for(draft, actor=self.actor)
            found = self.open[draft.place] = self.incidents.setdefault(found.number, found)
        return found

    def _matching(self, draft: Draft) -> list[Alert]:
        """The known alerts that a report is about. Each service has its own alert of one id."""
        same_id, place = self.latest[draft.alert.key], draft.place
        ends = draft.alert.status != Alert.Status.FIRING
        if ends and (not draft.alert.scope or draft.report.follow_up):
            return list(same_id.values())
        if found := same_id.get(draft.alert.scope):
            return [found]
        service = place.service or place.former
        for alert in same_id.values():  # the same service, named in another way
            if (incident := self.incidents.get(alert.incident_id)) and (
                incident.service == service if service else incident.alert_group == place.group
            ):
                return [alert]
        if unscoped := same_id.get(""):
            incident = self.incidents.get(unscoped.incident_id)
            if not incident or (ends and not incident.service):
                return [unscoped]
        return []

    def take(self, draft: Draft) -> None:
        if not (matching := self._matching(draft)):
            self._add(draft)
        for last in matching:
            self._follow(draft, last)

    def _follow(self, draft: Draft, last: Alert) -> None:
        alert = draft.alert
        self.reported[last.key, last.scope] = last
        news = news_of(draft.report, last, self.incidents.get(last.incident_id))
        if news is not News.NONE and last.pk:
            self.changed.add(last)
        if news in (News.OUTLASTED, News.FIRING):
            del self.latest[last.key][last.scope], self.reported[last.key, last.scope]
            last.due_at = None
            if alert.status != Alert.Status.FIRING:  # one ending may stand for the alerts of several services
                draft = draft._replace(alert=(alert := copy(alert)))
                alert.scope = last.scope
        if news is News.CHANGE:
            last.ended_at = alert.ended_at if last.is_unheard else last.ended_at or alert.ended_at
            last.status, last.as_of, last.due_at = alert.status, alert.as_of or last.as_of, alert.due_at
            if alert.status == Alert.Status.FIRING:
                last.severity = alert.severity
        elif news is News.OUTLASTED:
            last.latest, last.status, alert.previous_start = False, Alert.Status.MOVED, last.previous_start
            self._add(draft)
        elif news is News.FIRING:
            last.latest, alert.previous_start = False, last.started_at
            if last.status != Alert.Status.RESOLVED:
                alert.incident_id = last.incident_id  # so that how this one ends still counts there
            last.status = SUPERSEDED.get(last.status, last.status)
            self._add_again(draft, last)

    def _add_again(self, draft: Draft, last: Alert) -> None:
        alert, before = draft.alert, self.incidents.get(last.incident_id)
        is_soon = flapping.follows_closely(alert, last)
        stays = (
            before
            and alert.status == Alert.Status.FIRING
            and grouping.stays_in(before, draft, is_flapping=is_soon and last.flapping, actor=self.actor)
        )
        self._add(draft, before if stays else None)
        if is_soon and alert.incident_id and alert.incident_id == last.incident_id:
            alert.streak = last.streak + 1
            if alert.flapping:
                self.flapping[alert.incident_id] = alert

    def _add(self, draft: Draft, incident: Incident | None = None) -> None:
        alert = draft.alert
        if alert.status == Alert.Status.FIRING:
            alert.incident_id = (incident or self._incident_for(draft)).number
        self.latest[alert.key][alert.scope] = self.reported[alert.key, alert.scope] = alert
        self.new.append(alert)

    def save(self, group: str, left_out: int, due_at: datetime | None) -> None:
        changed = list(self.changed)
        worst: dict[int | None, str] = {}
        for alert in self.reported.values():
            if alert.status == Alert.Status.FIRING:
                worst[alert.incident_id] = min(alert.severity, worst.get(alert.incident_id, alert.severity))
        for number in worst.keys() & self.incidents.keys():
            grouping.escalate(self.incidents[number], worst[number], actor=self.actor)
        # As an update by key, in one statement: `bulk_update` composes a CASE for every value.
        Alert.objects.bulk_create(
            changed, update_conflicts=True, unique_fields=["id"], update_fields=CHANGING
        )
        if due_at:
            repeated = [alert.pk for alert in self.reported.values() if alert.pk]
            Alert.objects.filter(pk__in=repeated, status=Alert.Status.FIRING).update(due_at=due_at)
        Alert.objects.bulk_create(self.new)
        with_new = {alert.incident_id for alert in self.new}
        touched = with_new | {alert.incident_id for alert in changed} | (set(worst) if left_out else set())
        numbers = sorted(self.incidents.keys() & touched)
        _note_poster(numbers, self.token)
        if numbers and self.critical:
            live.announce("services")  # a service's condition may have changed
        for number in numbers:
            incident = self.incidents[number]
            if left_out:
                incident.unsent_alerts[group] = left_out
            if number in self.flapping:
                flapping.mark(incident, self.flapping[number], actor=self.actor)
            grouping.review(incident, actor=self.actor, has_new=number in with_new)


def _note_poster(incidents: Iterable[int], token: Token | None) -> None:
    """Before the incidents are reviewed, since that may propose resolving them."""
    if token:
        post = {"posted_by": token.user, "token": token, "posted_at": timezone.now()}
        posts = [AlertPost(incident_id=number, **post) for number in incidents]
        AlertPost.objects.bulk_create(posts, ignore_conflicts=True)


def _nothing_unsent(group: str, actor: str, token: Token | None) -> None:
    waiting = Incident.objects.filter(status__in=UNRESOLVED, unsent_alerts__has_key=group)
    for number in list(waiting.values_list("number", flat=True)):
        with audited():
            incident = Incident.objects.get(number=number)
            incident.unsent_alerts.pop(group, None)
            _note_poster([number], token)
            grouping.review(incident, actor=actor)


def store(delivery: Delivery, *, source: str, actor: str, token: Token | None = None) -> None:
    group = f"group-{key_of(source, delivery.group)}"
    concerned: set[int] = set()
    timing = repeats.Timing(delivery, source) if delivery.route is not None else None
    due_at = timing.due_at if timing else None
    # Drafting between transactions leaves the lock free, so that signing goes on during a storm.
    for drafts in Drafter(source, due_at).chunks(delivery.reports):
        with audited():
            chunk = _Chunk(drafts, actor, token)
            for draft in drafts:
                chunk.take(draft)
            chunk.save(group, delivery.left_out, due_at)
        concerned |= chunk.incidents.keys()
    if timing:
        watchdogs.hear(delivery.watchdogs, source, timing.due_at)
        timing.save()
    if not delivery.left_out:
        _nothing_unsent(group, actor, token)
    signals.delivery_stored.send(Incident, incidents=concerned)
