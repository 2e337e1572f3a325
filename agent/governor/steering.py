"""Whose words a language model has read in a conversation. They may have steered it into proposing.

The whole conversation counts, even what no longer fits the model's context: its own answers may repeat that.
"""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.db.models import Q
from django.utils import timezone

from accounts.models import User
from agent.models import ToolCall, Turn
from agent.tools import registry
from agent.tools.tool import BUILT_IN
from audit.models import Entry
from core.text import canonical, objects_in
from incidents import queries
from incidents.alerts.queries import posters
from incidents.changes.models import Change
from incidents.models import Incident

Json = dict[str, Any]
Found = Iterator[tuple[str, str]]  # a user name, and what kind of words

INCIDENT = re.compile(r"\bINC-(\d{1,9})\b")
FREEZE = re.compile(r"frozen, by ([\w@.+-]+): ")
INCIDENT_TEXT = ("title", "summary", "runbook")
DECISIONS = ("proposal.signed", "proposal.approved", "proposal.rejected", "action.settled")
CHANGES_RANKED = timedelta(days=1)  # how long before its window `rank_causes` looks for changes


def steerers(turn: Turn) -> list[tuple[User, str]]:
    """Each person but the turn's author, with each kind of their words that was read."""
    found = set(_in_conversation(turn.conversation_id, timezone.now(), set()))
    people = User.objects.filter(username__in={name for name, _ in found}, is_system=False)
    by_name = {person.username: person for person in people.exclude(pk=turn.author_id)}
    return [(by_name[name], words) for name, words in sorted(found) if name in by_name]


def _in_conversation(conversation: UUID, until: datetime, followed: set[int]) -> Found:
    spoken = Turn.objects.filter(conversation=conversation, events__isnull=False, created_at__lte=until)
    for name in spoken.exclude(text="").order_by().values_list("author__username", flat=True).distinct():
        yield name, "a message"
    # With the calls that tools made for themselves, whose results they may have passed on.
    calls = ToolCall.objects.filter(turn__conversation=conversation, ended_at__lte=until)
    incidents: dict[int, datetime] = {}  # when each was last read
    for call in calls.order_by("ended_at"):
        assert call.ended_at
        text, records = canonical(call.result), list(objects_in(call.result))
        if call.tool == "rank_causes" and not call.code:
            named = text
            yield from _of_changes(_ranked_changes(call.result, text))
        else:
            named = " ".join(str(one["id"]) for one in records if {"id", "title"} <= one.keys())
        incidents |= dict.fromkeys(map(int, INCIDENT.findall(named)), call.ended_at)
        if call.tool == "list_changes":
            yield from _of_changes(_listed_changes(records))
        if call.tool == "recall_incident_context":
            yield from _of_notes([one for one in records if "by_agent" in one], followed)
        if call.tool == "list_proposals":
            yield from ((one["asked_by"], "a proposal's title") for one in records if _has_own_title(one))
        if call.tool == "check_action":
            yield from ((name, "a freeze's reason") for name in FREEZE.findall(text))
        if call.proposal_id:
            decided = Entry.objects.filter(proposal=call.proposal_id, time__lte=call.ended_at)
            yield from ((one.actor, "a rationale") for one in decided if one.event in DECISIONS)
    for incident in Incident.objects.filter(pk__in=incidents):
        yield from _of_incident(incident, incidents[incident.pk])


def _has_own_title(proposal: Json) -> bool:
    """That of a team's tool quotes its arguments."""
    tools = [registry.tools.get(action) for action in proposal.get("actions", ())]
    return any(tool is None or tool.source != BUILT_IN for tool in tools)


def _of_incident(incident: Incident, read_at: datetime) -> Found:
    yield from ((person.username, "an alert") for person in posters(incident))
    if incident.opened_by:
        yield incident.opened_by.username, "an incident's text"
    for entry in Entry.objects.filter(incident=incident.id, event="incident.updated", time__lte=read_at):
        before, after = entry.data["before"], entry.data["after"]
        if any(before.get(name) != after.get(name) for name in INCIDENT_TEXT):
            yield entry.actor, "an incident's text"
    recorded = Entry.objects.filter(incident=incident.id, event="incident.cause_recorded", time__lte=read_at)
    yield from ((entry.actor, "a recorded cause") for entry in recorded)


def _of_notes(notes: list[Json], followed: set[int]) -> Found:
    """A note that the agent saved passes on the words that its own conversation had read."""
    for note in notes:
        yield note["author"], "a note"
        if note["by_agent"]:
            saves = ToolCall.objects.filter(tool="save_incident_note", result__note__time=note["time"])
            for save in saves.filter(user__username=note["author"]).exclude(pk__in=followed):
                followed.add(save.pk)
                if save.turn:
                    behind = _in_conversation(save.turn.conversation_id, save.created_at, followed)
                    yield from ((name, "words behind the agent's note") for name, _ in behind)


def _listed_changes(records: list[Json]) -> list[Change]:
    listed = {(one["service"], datetime.fromisoformat(one["time"])) for one in records if "kind" in one}
    seconds = [Q(time__gte=time, time__lt=time + timedelta(seconds=1)) for _, time in listed]
    near = Change.objects.filter(Q(*seconds, _connector=Q.OR)).select_related("service") if listed else []
    return [
        change
        for change in near
        if any((name, change.time.replace(microsecond=0)) in listed for name in _names(change))
    ]


def _ranked_changes(ranking: Json, text: str) -> list[Change]:
    since, until = (datetime.fromisoformat(ranking[end]) for end in ("since", "until"))
    weighed = Change.objects.filter(time__range=(since - CHANGES_RANKED, until + timedelta(seconds=1)))
    examined = set(ranking["examined"])
    return [
        change
        for change in weighed.select_related("service")
        if examined & _names(change) and canonical(change.kind)[1:-1] in text
    ]


def _names(change: Change) -> set[str]:
    return {change.service.name, *change.service.previous_names}


def _of_changes(changes: list[Change]) -> Found:
    """Those who posted them. A change's own `author` is whatever its sender said."""
    posts = Change.objects.filter(pk__in=[change.pk for change in changes])
    yield from ((person.username, "a change") for person in queries.posters(posts))
