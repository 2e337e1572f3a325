from datetime import UTC, datetime
from typing import Annotated, Any

from django.core.exceptions import ValidationError
from django.core.validators import URLValidator
from django.utils.dateparse import parse_datetime
from pydantic import AfterValidator, Field, PlainValidator, WithJsonSchema, model_validator
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.models import Token
from accounts.queries import signed_in
from core.web.api import Route, list_response
from core.web.bodies import Body, Text, Words, body
from core.web.paging import filtered
from incidents.changes import actions, queries
from incidents.changes.models import Change
from incidents.changes.queries import ChangeFilter, ChangeRecord

# What CI systems and other trackers call our fields.
ALIASES = {"description": "summary", "title": "summary", "type": "kind", "at": "time", "timestamp": "time"}
EPOCH = datetime.fromtimestamp(0, UTC)
_Seconds = Annotated[int, Field(ge=10**9, lt=10**10)]
_URL = {"type": ["string", "null"], "maxLength": 1000, "description": "An http or https address."}


def _moment(value: Any) -> datetime:
    text = str(value).strip()
    if text.isdecimal() and len(text) == 10:  # what `date +%s` prints
        return datetime.fromtimestamp(int(text), UTC)
    found = parse_datetime(text) if isinstance(value, str) else None
    if found is None:
        raise ValueError("Use a time like 2025-03-31T14:05:00Z, or seconds since 1970")
    found = found.replace(tzinfo=found.tzinfo or UTC)
    if found < EPOCH:
        raise ValueError("That is before 1970")
    return found


def _link(url: str) -> str:
    try:
        URLValidator(["http", "https"])(url)
    except ValidationError:
        raise ValueError("Use an http or https address") from None
    return url


def _loose(limit: int, *, optional: bool = True) -> tuple[Any, ...]:
    """Also accepts a number or null, which is how CI often sends a version or an unset variable."""
    kinds = [{"type": "string", "maxLength": limit}, {"type": "number"}]
    schema = {"anyOf": [*kinds, {"type": "null"}] if optional else kinds}
    return Field(max_length=limit), WithJsonSchema(schema)


class NewChange(
    Body,
    strict=False,
    coerce_numbers_to_str=True,
    json_schema_extra={"examples": [{"service": "inventory", "version": "1.4.2", "id": "run-981"}]},
):
    service: Annotated[Words, *_loose(100, optional=False)]
    kind: Annotated[Text, *_loose(30), AfterValidator(str.lower)] = "deploy"
    summary: Annotated[Text, *_loose(2000)] = ""
    version: Annotated[Text, *_loose(200)] = ""
    author: Annotated[Text, *_loose(200)] = ""
    url: Annotated[Text, Field(max_length=1000), AfterValidator(_link), WithJsonSchema(_URL)] = ""
    time: Annotated[datetime | None, PlainValidator(_moment, str | _Seconds | None)] = Field(
        None, description="ISO 8601, in UTC unless it says otherwise, or seconds since 1970. Default: now."
    )
    id: Annotated[Text, *_loose(200)] = Field("", description="A repeat with the same one adds nothing.")

    @model_validator(mode="before")
    @classmethod
    def _normalized(cls, data: dict[str, Any]) -> dict[str, Any]:
        given = {
            name.strip().lower(): value
            for name, value in data.items()
            if value is not None and str(value).strip()
        }
        return {ALIASES[name]: given[name] for name in ALIASES if name in given} | given


def _record(change: Change) -> dict[str, Any]:
    return ChangeRecord.of(change).model_dump()


@Route("GET", "List changes", ChangeRecord, "The last recorded first.", paged_by=int, filters=ChangeFilter)
@Route(
    "POST",
    "Record a change",
    ChangeRecord,
    "201 for a new one, 200 for a repeat.",
    takes=NewChange,
    statuses=[200, 201],
    errors={404: "There is no such service."},
    throttled=False,
)
def changes(request: Request) -> Response:
    user = signed_in(request)
    if request.method == "POST":
        given = dict(body(request, NewChange))
        token = request.auth if isinstance(request.auth, Token) else None
        change, is_new = actions.record_change(user=user, token=token, key=given.pop("id"), **given)
        return Response(_record(change), status=201 if is_new else 200)
    rows = filtered(ChangeFilter(request.query_params, queries.changes(user), request=request))
    return list_response(request, rows, _record, "-id")
