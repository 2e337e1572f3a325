from dataclasses import asdict
from datetime import datetime
from typing import Any, cast
from uuid import UUID

from django.db.models import QuerySet
from django_filters import CharFilter, FilterSet
from drf_spectacular.utils import OpenApiParameter
from rest_framework.exceptions import ParseError
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.queries import signed_in
from agent.chat import queries, turns
from agent.chat.schemas import (
    AgentMessage,
    ConversationHeading,
    ConversationInFull,
    NewConversation,
    NewMessage,
    Progress,
    ToolCallRecord,
    ToolResult,
    UserMessage,
)
from agent.checking import provenance
from agent.governor import calls, limits, sequence
from agent.governor.request import Caller
from agent.models import MAX_KEY, Answer, Conversation, ToolCall, Turn
from audit import access
from core.web.api import Route, list_response
from core.web.bodies import body
from core.web.paging import filtered
from incidents.models import incident_number

UNPROCESSABLE = 422
TOOL_ERRORS = {
    400: "The arguments do not fit the tool.",
    403: "It is a write, is switched off, or the policy forbids it.",
    404: "There is no such tool, or it did not find what you named.",
    UNPROCESSABLE: "The tool could not answer.",
    502: "The tool, or its source, failed.",
    503: "Its breaker is open, no worker took it, or the database is away.",
    504: "It ran out of time.",
}
KEY = OpenApiParameter(
    "Idempotency-Key",
    {"type": "string", "pattern": "^[ -~]*$", "maxLength": MAX_KEY},
    "header",
    description="New for each message, such as a UUID. Sending it again with the same key adds nothing.",
)


class ConversationFilter(FilterSet):
    incident = CharFilter(method="by_incident", help_text="Such as `INC-001`.")

    def by_incident(self, rows: QuerySet[Conversation], name: str, value: str) -> QuerySet[Conversation]:
        number = incident_number(value)
        return rows.none() if number is None else rows.filter(incident=number)


def _heading(conversation: Conversation) -> ConversationHeading:
    return {
        "id": conversation.pk,
        "title": conversation.title,
        "incident": conversation.incident.id if conversation.incident else None,
        "shared": conversation.shared,
        "created_at": conversation.created_at,
    }


def _said(turn: Turn, answer: Answer) -> AgentMessage:
    said: AgentMessage = {
        "role": "agent",
        "text": answer.text,
        "warnings": answer.warnings,
        "record": cast(provenance.Provenance, asdict(provenance.for_answer(answer))),
        "author": answer.model,
        "notice": turn.notice,
        "compacted": turn.compacted,
    }
    if answer.understood is not None:
        said.update({"understood": answer.understood, "read_as": answer.read_as, "buttons": answer.buttons})
    return said


def _messages(turn: Turn) -> list[UserMessage | AgentMessage]:
    asked: list[UserMessage] = (
        [{"role": "user", "text": turn.text, "warnings": [], "author": str(turn.author)}] if turn.text else []
    )
    return [*asked, *(_said(turn, answer) for answer in turn.answers.all())]


def _call(call: ToolCall, number: int) -> ToolCallRecord:
    return {
        "id": call.pk,
        "call": number,
        "tool": call.tool,
        "arguments": call.arguments,
        "status": call.status,
        "code": call.code or None,
        "result": call.result,
        "warnings": call.warnings,
        "trace": call.trace,
        "proposal": call.proposal_id,
    }


def _in_full(conversation: Conversation, status: int = 200) -> Response:
    state = queries.status(conversation)  # first, so that `idle` is never sent with an answer missing
    rows = list(queries.turns(conversation))
    numbers = queries.call_numbers(conversation.pk)
    data: ConversationInFull = {
        **_heading(conversation),
        "status": state,
        "error": {"code": rows[-1].code, "detail": rows[-1].notice} if state == "failed" else None,
        "messages": [message for turn in rows for message in _messages(turn)],
        "tool_calls": [_call(call, numbers[call.pk]) for turn in rows for call in turn.calls.all()],
    }
    return Response(data, status=status)


@Route(
    "GET",
    "List conversations",
    ConversationHeading,
    "Yours, and those shared with you. Newest first.",
    paged_by=datetime,
    filters=ConversationFilter,
)
@Route(
    "POST",
    "Start a conversation",
    ConversationInFull,
    takes=NewConversation,
    statuses=[201],
    errors={404: "There is no such incident."},
)
def conversations(request: Request) -> Response:
    user = signed_in(request)
    if request.method == "POST":
        incident = body(request, NewConversation).incident or ""
        return _in_full(turns.start_conversation(user=user, incident=incident), status=201)
    rows = filtered(ConversationFilter(request.query_params, queries.conversations(user)))
    return list_response(request, rows, _heading, "-created_at", queries.parts(user))


@Route("GET", "Get a conversation", ConversationInFull)
def conversation(request: Request, id_: UUID) -> Response:
    return _in_full(queries.conversation(signed_in(request), id_))


@Route(
    "POST",
    "Send a message",
    Progress,
    "The answer comes later: read the conversation until it is no longer `working`.",
    takes=NewMessage,
    parameters=[KEY],
    statuses=[202],
    errors={409: "The key was used for other text, too many messages are waiting, or it is full."},
)
def messages(request: Request, id_: UUID) -> Response:
    user = signed_in(request)
    found, key = queries.conversation(user, id_), request.headers.get(KEY.name, "")
    turns.send(found, user=user, text=body(request, NewMessage).text, key=key)
    return Response({"status": "working"}, status=202)


@Route("POST", "Stop the agent", Progress, throttled=False)
def stop(request: Request, id_: UUID) -> Response:
    user = signed_in(request)
    found = queries.conversation(user, id_)
    turns.stop(found, user=user)
    return Response({"status": queries.status(found)})


@Route(
    "POST",
    "Retry the last turn",
    Progress,
    statuses=[202],
    errors={409: "It neither failed nor was stopped."},
)
def retry(request: Request, id_: UUID) -> Response:
    user = signed_in(request)
    turns.retry(queries.conversation(user, id_), user=user)
    return Response({"status": "working"}, status=202)


@Route(
    "POST",
    "Call a tool",
    ToolResult,
    "A read, through the governor. The body is its arguments; `seconder tools list` shows them.",
    takes=dict[str, Any],
    errors=TOOL_ERRORS,
)
def tool(request: Request, name: str) -> Response:
    try:
        arguments = request.data
    except ParseError:
        arguments = None  # the governor refuses it, with the same code as for any caller
    call = sequence.run(Caller(signed_in(request), "api"), name, arguments)
    if call.code in calls.DENIALS:
        access.mark_recorded(request)
    if call.code:
        status = calls.HTTP_STATUS.get(call.code, UNPROCESSABLE)
        wait = {"Retry-After": str(limits.WINDOW.seconds)} if status == 429 else {}
        return Response({"code": call.code, "detail": call.error}, status=status, headers=wait)
    return Response({"result": call.result, "warnings": call.warnings})
