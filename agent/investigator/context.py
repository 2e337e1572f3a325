"""What "it" means. Taken from what people wrote and which calls were made, never from the text of a result."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from django.utils import timezone

from accounts.models import User
from agent.chat.commands import command_in
from agent.investigator.phrases import offered_in
from agent.investigator.reading import orders, records, subjects
from agent.investigator.request import Context, Installation
from agent.investigator.understanding import understand
from agent.model_choice import BUILT_IN
from agent.models import Answer, ToolCall, Turn
from incidents import queries
from incidents.changes.queries import changes
from incidents.models import incident_id, incident_number
from incidents.oncall.models import Shift

MAX_TURNS = 30
MAX_DESCRIBED = 200
MAX_PEOPLE = 500  # of each kind


def installation(turn: Turn) -> Installation:
    viewer = turn.viewer
    services = list(queries.services(viewer).values_list("name", "config__metrics", "owner__name"))
    latest = queries.incidents(viewer).order_by("-number").values_list("number", "title", "service__name")
    alerts = queries.open_incidents(viewer).order_by().values_list("alerts__name", "number").distinct()
    unresolved = queries.open_incidents(viewer).values_list("number", "severity", "title")[:MAX_DESCRIBED]

    def opened_at(incident: str) -> datetime | None:
        found = queries.incidents(viewer).filter(number=incident_number(incident) or 0)
        return found.values_list("opened_at", flat=True).first()

    return Installation(
        services=[name for name, _, _ in services],
        measures=sorted({name for _, metrics, _ in services for name in metrics or ()}),
        unresolved={incident_id(number): f"{severity} {title}" for number, severity, title in unresolved},
        opened_at=opened_at,
        now=turn.created_at.astimezone(ZoneInfo(turn.zone)),
        titles={incident_id(number): (title, name or "") for number, title, name in latest[:MAX_DESCRIBED]},
        alerts=_grouped((name, incident_id(number)) for name, number in alerts[:MAX_DESCRIBED]),
        teams=_grouped((team, name) for name, _, team in services),
        people=_people(viewer),
        summaries=list(changes(viewer).values_list("summary", flat=True)[:MAX_DESCRIBED]),
    )


def _grouped(pairs: Iterable[tuple[str | None, str]]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for key, value in pairs:
        if key:
            groups.setdefault(key, []).append(value)
    return groups


def _people(viewer: User) -> list[str]:
    """Those with an account, the authors of the latest changes, and those on call."""
    shifts = Shift.objects.filter(queries.visible_to(viewer), ends_at__gte=timezone.now()).order_by(
        "starts_at"
    )
    names = (
        User.objects.filter(is_active=True).values_list("username", flat=True),
        changes(viewer).values_list("author", flat=True),
        shifts.values_list("person", flat=True),
    )
    return sorted({name for each in names for name in each[:MAX_PEOPLE]})


def before(turn: Turn, known: Installation) -> Context:
    page = turn.conversation.incident.id if turn.conversation.incident else ""
    context = Context(incident=page, incident_is_newer=bool(page), page=page)
    earlier = turn.conversation.turns.exclude(pk=turn.pk).filter(state=Turn.State.DONE)
    for each in reversed(earlier.prefetch_related("calls").order_by("-id")[:MAX_TURNS]):
        if each.text:
            context = _after_message(context, each.text, known)
        for call in each.calls.all():
            if not call.parent_id:
                context = _after(context, call)
    return replace(context, offer=_offer(turn))


def _after_message(context: Context, text: str, known: Installation) -> Context:
    message = subjects.mend(records.placed(subjects.read(text, known.services), known), known.services)
    request = None if command_in(text) else understand(text, known, context)
    if request and request.intent == "note":  # its text is no subject
        return replace(_with_subjects(context, [], [request.incident] if request.incident else []), last=None)
    # A newly named incident replaces the earlier service. So does a word that may have been a name.
    if message.incidents:
        context = replace(context, service="")
    elif request and request.unknown and not request.intent:
        context = replace(context, service="", incident="")
    return replace(
        _with_subjects(context, message.services, message.incidents),
        last=request and (request, *request.further)[-1],
        restarted=(request and request.restarted) or context.restarted,
        no_proposals=context.no_proposals or any(map(orders.is_prohibition, orders.clauses(message.plain))),
    )


def _offer(turn: Turn) -> str:
    """Only from its own last answer, and only one that was there to be read when the message was sent."""
    last = Answer.objects.filter(turn__conversation=turn.conversation_id).exclude(turn=turn).last()
    if not last or last.model != BUILT_IN or last.created_at > turn.created_at:
        return ""
    return offered_in(last.text)


def _with_subjects(context: Context, services: list[str], incidents: list[str]) -> Context:
    """After several were named, "it" means none of them."""
    service, incident = (found[0] if len(found) == 1 else "" for found in (services, incidents))
    if incidents == [context.incident] and not services:
        return replace(context, incident_is_newer=True)
    if incidents:
        return replace(context, service=service, incident=incident, incident_is_newer=True)
    if services and service != context.service:
        return replace(context, service=service, incident="", incident_is_newer=False)
    return context


def _after_list(context: Context, incidents: list[dict[str, Any]], filters: dict[str, Any]) -> Context:
    """A list that was only read on the way to some other answer changes nothing."""
    asked = context.last.intent if context.last else "incidents"
    if asked in ("waiting", "alerts", "catchup"):
        return context
    with_resolved = asked == "incidents" and ("since" in filters or filters.get("status") == "resolved")
    return _with_subjects(
        context, [], [each["id"] for each in incidents if with_resolved or each["status"] != "resolved"]
    )


def _after(context: Context, call: ToolCall) -> Context:
    result: dict[str, Any] = {} if call.code else call.result or {}
    if call.code == "not_found" and call.tool != "get_runbook":
        return replace(context, service="", incident="")
    if call.tool == "list_incidents" and "incidents" in result:
        return _after_list(context, result["incidents"], call.arguments)
    if call.tool == "get_incident" and "incident" in result:
        return _with_subjects(context, [], [result["incident"]["id"]])
    if call.tool == "rank_causes" and "causes" in result:
        cause = result["causes"][0]["service"] if result["causes"] else result["service"]
        incident = result["incident"] or ""
        return replace(context, service=cause or "", incident=incident, incident_is_newer=bool(incident))
    if call.proposal_id and (name := call.arguments.get("service") or call.arguments.get("name")):
        return replace(context, service=str(name).strip().lower())
    return context
