"""The parts of JSON-RPC 2.0 that MCP and A2A both use."""

from dataclasses import dataclass
from importlib.metadata import version
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from core.text import explain, quote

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
    """Unknown keys are passed over, since both protocols grow by adding them."""

    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True, frozen=True)


P = TypeVar("P", bound=Params)


@dataclass(frozen=True)
class Call:
    method: str
    params: Json

    def read(self, shape: type[P]) -> P:
        try:
            return shape.model_validate(self.params)
        except ValidationError as error:
            raise RpcError(INVALID_PARAMS, explain(error)) from None
