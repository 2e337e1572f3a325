"""JSON-RPC 2.0 over HTTP, as MCP and A2A both use it: one message for each request, behind the API's tokens."""

from abc import ABC, abstractmethod

from django.conf import settings
from rest_framework.exceptions import ParseError
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from agent.jsonrpc import INVALID_REQUEST, MAX_ID, PARSE_ERROR, Call, Json, RpcError
from core.errors import Forbidden
from core.text import storable


class Door(APIView, ABC):
    http_method_names = ["post"]

    @abstractmethod
    def admit(self, request: Request) -> None:
        """Refuses someone who may not use this door at all."""

    @abstractmethod
    def answer(self, request: Request, call: Call) -> Json:
        """The result, or raises RpcError."""

    def post(self, request: Request) -> Response:
        self.admit(request)
        _check_origin(request)
        reply: Json = {"jsonrpc": "2.0", "id": None}
        try:
            message = _message(request)
            if "id" not in message:  # a notification, which asks for nothing that we do
                return Response(status=202)
            reply["id"] = message["id"]
            reply["result"] = self.answer(request, Call(message["method"], message.get("params") or {}))
        except RpcError as error:
            return Response(reply | {"error": error.body}, status=error.status)
        return Response(reply)


def _check_origin(request: Request) -> None:
    own = [f"{request.scheme}://{request.get_host()}", *settings.CSRF_TRUSTED_ORIGINS]
    if request.headers.get("Origin", own[0]) not in own:
        raise Forbidden("forbidden", "A page from another site cannot use this.")


def _message(request: Request) -> Json:
    try:
        message = storable(request.data)
    except ParseError as error:
        raise RpcError(PARSE_ERROR, str(error.detail), status=400) from None
    if not isinstance(message, dict):
        problem = "Send one JSON object. Batches are not taken."
    elif message.get("jsonrpc") != "2.0" or not isinstance(message.get("method"), str):
        problem = 'A request needs "jsonrpc": "2.0" and a "method".'
    elif type(id_ := message.get("id", 0)) not in (str, int) or len(str(id_)) > MAX_ID:
        problem = f'"id" is a whole number or a string, of at most {MAX_ID} characters.'
    elif not isinstance(message.get("params"), dict | None):
        problem = '"params" must be an object.'
    else:
        return message
    raise RpcError(INVALID_REQUEST, problem, status=400)
