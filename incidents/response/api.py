from typing import Annotated, Any

from pydantic import BaseModel, Field
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.queries import signed_in
from audit.rationales import MAX_RATIONALE, MIN_RATIONALE
from core.web.api import Route, list_response
from core.web.bodies import Body, OptionalFields, Text, Words, body, stated
from incidents import queries
from incidents.alerts.records import IncidentInFull
from incidents.api import INCIDENT, INCIDENT_ID, as_json
from incidents.records import Time
from incidents.response import afterwards, assigning, closing, merging
from incidents.response.models import MAX_FOLLOW_UP, MAX_UPDATE, FollowUp, Update

NOT_OPEN = "It is resolved, or merged into another."


class Assignment(Body, json_schema_extra={"examples": [{"user": "erin"}]}):
    user: Text | None = Field(description="An engineer's user name, or null for nobody.")


class Merge(Body, json_schema_extra={"examples": [{"into": "INC-002"}]}):
    into: Annotated[Words, stated(pattern=INCIDENT_ID, maxLength=50)]


class Resolution(Body, json_schema_extra={"examples": [{"rationale": "The rollback cured it."}]}):
    rationale: Annotated[Text, stated(minLength=MIN_RATIONALE, maxLength=MAX_RATIONALE)]


class NewUpdate(Body, json_schema_extra={"examples": [{"text": "Checkout works again."}]}):
    text: Annotated[Words, stated(maxLength=MAX_UPDATE)]


class NewFollowUp(Body, json_schema_extra={"examples": [{"text": "Alert on the pool's size."}]}):
    text: Annotated[Words, stated(maxLength=MAX_FOLLOW_UP)]
    owner: Text | None = None


class FollowUpChange(OptionalFields, json_schema_extra={"examples": [{"done": True}]}):
    done: bool | None = None
    owner: Text | None = None


class UpdateRecord(BaseModel):
    id: int
    author: str
    time: Time
    text: str


class FollowUpRecord(UpdateRecord):
    incident: str
    owner: str | None
    done_at: Time | None


def _update(one: Update) -> dict[str, Any]:
    return UpdateRecord(id=one.pk, author=str(one.author), time=one.created_at, text=one.text).model_dump()


def _follow_up(one: FollowUp) -> dict[str, Any]:
    return FollowUpRecord(
        id=one.pk,
        author=str(one.author),
        time=one.created_at,
        text=one.text,
        incident=one.incident.id,
        owner=one.owner.username if one.owner else None,
        done_at=one.done_at,
    ).model_dump()


def _action(summary: str, about: str, conflict: str, takes: type[Body] | None = None) -> Route:
    return Route("POST", summary, IncidentInFull, about, takes, parameters=[INCIDENT], errors={409: conflict})


@_action("Acknowledge an incident", "The first to do so is assigned, and escalation stops.", NOT_OPEN)
def acknowledge(request: Request, id_: str) -> Response:
    return Response(as_json(assigning.acknowledge(id_, user=signed_in(request))))


@_action("Assign an incident", "To yourself, this acknowledges it too.", NOT_OPEN, Assignment)
def assign(request: Request, id_: str) -> Response:
    to = body(request, Assignment).user or ""
    return Response(as_json(assigning.assign(id_, user=signed_in(request), to=to)))


@_action("Merge an incident", "", "One is resolved or merged, or other people may see it.", Merge)
def merge(request: Request, id_: str) -> Response:
    return Response(as_json(merging.merge(id_, user=signed_in(request), into=body(request, Merge).into)))


@_action("Unmerge an incident", "", "It is not merged.")
def unmerge(request: Request, id_: str) -> Response:
    return Response(as_json(merging.unmerge(id_, user=signed_in(request))))


@_action(
    "Resolve an incident",
    "Without a second person, once its alerts have cleared and its service is well.",
    f"It takes a signature: propose `resolve_incident`. Or: {NOT_OPEN}",
    Resolution,
)
def resolve(request: Request, id_: str) -> Response:
    rationale = body(request, Resolution).rationale
    return Response(as_json(closing.resolve(id_, user=signed_in(request), rationale=rationale)))


@Route("GET", "List status updates", UpdateRecord, "Newest first.", paged_by=int, parameters=[INCIDENT])
@Route("POST", "Post a status update", UpdateRecord, takes=NewUpdate, parameters=[INCIDENT], statuses=[201])
def updates(request: Request, id_: str) -> Response:
    user = signed_in(request)
    incident = queries.incident(user, id_)
    if request.method == "POST":
        update = afterwards.post_update(incident, user=user, text=body(request, NewUpdate).text)
        return Response(_update(update), status=201)
    return list_response(request, afterwards.updates(incident), _update, "-id")


@Route("GET", "List follow-ups", FollowUpRecord, "Oldest first.", paged_by=int, parameters=[INCIDENT])
@Route("POST", "Add a follow-up", FollowUpRecord, takes=NewFollowUp, parameters=[INCIDENT], statuses=[201])
def follow_ups(request: Request, id_: str) -> Response:
    user = signed_in(request)
    incident = queries.incident(user, id_)
    if request.method == "POST":
        new = body(request, NewFollowUp)
        added = afterwards.add_follow_up(incident, user=user, text=new.text, owner=new.owner or "")
        return Response(_follow_up(added), status=201)
    return list_response(request, afterwards.follow_ups(user, incident), _follow_up, "id")


@Route("GET", "List open follow-ups", FollowUpRecord, "Oldest first.", paged_by=int)
def open_follow_ups(request: Request) -> Response:
    return list_response(
        request, afterwards.follow_ups(signed_in(request)).filter(done_at=None), _follow_up, "id"
    )


@Route("PATCH", "Change a follow-up", FollowUpRecord, takes=FollowUpChange)
def follow_up(request: Request, pk: int) -> Response:
    given = body(request, FollowUpChange)
    owner = (given.owner or "") if "owner" in given.model_fields_set else None
    changed = afterwards.change_follow_up(pk, user=signed_in(request), done=given.done, owner=owner)
    return Response(_follow_up(changed))
