from dataclasses import asdict
from typing import Any
from uuid import UUID

from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.exceptions import ParseError
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.queries import signed_in
from agent import queries, turns
from agent.checking import footing
from agent.governor import calls, sequence
from agent.governor.request import Caller
from agent.models import Conversation, ToolCall, Turn
from core.api import body, list_response

UNPROCESSABLE = 422


class NewConversation(serializers.Serializer[Any]):
    incident = serializers.CharField(default="", allow_blank=True, allow_null=True)


class NewMessage(serializers.Serializer[Any]):
    text = serializers.CharField()


def _heading(conversation: Conversation) -> dict[str, Any]:
    return {
        "id": conversation.pk,
        "title": conversation.title,
        "incident": conversation.incident.id if conversation.incident else None,
        "shared": conversation.shared,
        "created_at": conversation.created_at,
    }


def _messages(turn: Turn) -> list[dict[str, Any]]:
    asked = (
        [{"role": "user", "text": turn.text, "warnings": [], "author": str(turn.author)}] if turn.text else []
    )
    return asked + [
        {
            "role": "agent",
            "text": answer.text,
            "warnings": answer.warnings,
            "record": asdict(footing.of(answer)),
            "author": answer.model,
            "notice": turn.notice,
            "compacted": turn.compacted,
        }
        for answer in turn.answers.all()
    ]


def _call(call: ToolCall, number: int) -> dict[str, Any]:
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


def _whole(conversation: Conversation, status: int = 200) -> Response:
    state = queries.status(conversation)  # first, so that `idle` is never sent with an answer missing
    rows = list(queries.turns(conversation))
    numbers = queries.call_numbers(conversation.pk)
    data = {
        **_heading(conversation),
        "status": state,
        "error": {"code": rows[-1].code, "detail": rows[-1].notice} if state == "failed" else None,
        "messages": [message for turn in rows for message in _messages(turn)],
        "tool_calls": [_call(call, numbers[call.pk]) for turn in rows for call in turn.calls.all()],
    }
    return Response(data, status=status)


@api_view(["GET", "POST"])
def conversations(request: Request) -> Response:
    user = signed_in(request)
    if request.method == "POST":
        incident = body(request, NewConversation)["incident"] or ""
        return _whole(turns.start_conversation(user=user, incident=incident), status=201)
    return list_response(request, queries.conversations(user), _heading, "-created_at")


@api_view(["GET"])
def conversation(request: Request, id_: UUID) -> Response:
    return _whole(queries.conversation(signed_in(request), id_))


@api_view(["POST"])
def messages(request: Request, id_: UUID) -> Response:
    user = signed_in(request)
    turns.send(queries.conversation(user, id_), user=user, **body(request, NewMessage))
    return Response({"status": "working"}, status=202)


@api_view(["POST"])
def stop(request: Request, id_: UUID) -> Response:
    user = signed_in(request)
    found = queries.conversation(user, id_)
    turns.stop(found, user=user)
    return Response({"status": queries.status(found)})


@api_view(["POST"])
def retry(request: Request, id_: UUID) -> Response:
    user = signed_in(request)
    turns.retry(queries.conversation(user, id_), user=user)
    return Response({"status": "working"}, status=202)


@api_view(["POST"])
def tool(request: Request, name: str) -> Response:
    try:
        arguments = request.data
    except ParseError:
        arguments = None  # the governor refuses it, with the same code as for any caller
    call = sequence.run(Caller(signed_in(request), "api"), name, arguments)
    if call.code:
        status = calls.HTTP_STATUS.get(call.code, UNPROCESSABLE)
        return Response({"code": call.code, "detail": call.error}, status=status)
    return Response({"result": call.result, "warnings": call.warnings})
