"""The parts of JSON-RPC 2.0 that MCP and A2A both use."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any, TypeVar

from django.conf import settings
from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel
from rest_framework.exceptions import ParseError
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from core.errors import Forbidden
from core.text import explain, quote, storable

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
MAX_ID = 200

Json = dict[str, Any]


def identity() -> Json:
    return {"name": "Seconder", "version": version("seconder")}


class RpcError(Exception):
    def __init__(self, code: int, message: str, *, status: int = 200, data: Any = None) -> None:
        super().__init__(message)
        self.status = status
        self.body = {"code": code, "message": message} | ({"data": data} if data else {})


def no_such_method(method: str, *, status: int = 200) -> RpcError:
    return RpcError(METHOD_NOT_FOUND, f"There is no method {quote(method)}.", status=status)


class Params(BaseModel):
    """Unknown keys are ignored, since both protocols grow by adding them."""

    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True, frozen=True)


P = TypeVar("P", bound=Params)


@dataclass(frozen=True)
class Call:
    method: str
    params: Json

    def read(self, model: type[P]) -> P:
        try:
            return model.model_validate(self.params)
        except ValidationError as error:
            raise RpcError(INVALID_PARAMS, explain(error)) from None


class RpcView(APIView, ABC):
    http_method_names = ["post"]

    @abstractmethod
    def authorize(self, request: Request) -> None:
        """Refuses someone who may not use this protocol at all."""

    @abstractmethod
    def answer(self, request: Request, call: Call) -> Json:
        """The result, or raises RpcError."""

    def post(self, request: Request) -> Response:
        self.authorize(request)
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
