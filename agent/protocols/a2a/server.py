"""A2A's methods, over JSON-RPC. None of them reaches a decision: `agent` cannot import one."""

import time
from datetime import datetime
from typing import Annotated, Any, Literal
from uuid import UUID

from django.db.models import Q
from pydantic import AfterValidator, AwareDatetime, Field
from rest_framework.request import Request

from accounts.models import Role
from accounts.queries import signed_in
from accounts.tokens import BearerAuthentication
from agent.protocols import jsonrpc
from agent.protocols.a2a import schemas, tasks
from agent.protocols.a2a.card import VERSION, site
from agent.protocols.jsonrpc import INVALID_PARAMS, Call, Json, Params, RpcError, RpcView
from core import pool
from core.errors import Refusal
from core.web.pages import mark_refused

WAIT_S = 30  # for an answer; then the task is returned as it stands, before a proxy would hang up
POLL_EVERY_S = 0.2
MAX_PARTS = 50
MAX_PAGE = 100

TASK_NOT_FOUND = -32001
NOT_CANCELABLE = -32002
NO_PUSH = -32003
UNSUPPORTED = -32004
NOT_TEXT = -32005
WRONG_VERSION = -32009
BUSY = -32000  # the protocol has no code for it
CODES = {"not_found": TASK_NOT_FOUND, "not_cancelable": NOT_CANCELABLE, "ended": UNSUPPORTED, "busy": BUSY}
NO_PUSH_REASON = "Seconder calls only addresses that its operator has set. Ask again with GetTask."
NOT_OFFERED = {
    "SendStreamingMessage": "Answers are not streamed. Use SendMessage.",
    "SubscribeToTask": "Tasks are not streamed. Ask again with GetTask.",
    "GetExtendedAgentCard": "The public agent card is the only one.",
}


def _in_range(moment: datetime) -> datetime:
    if not 1 < moment.year < 9999:
        raise ValueError("that year is out of range")
    return moment


Id = Annotated[str, Field(max_length=jsonrpc.MAX_ID)]
Length = Annotated[int, Field(ge=0)]


class Part(Params):
    text: str | None = None


class Message(Params):
    message_id: Id = Field(min_length=1)
    role: Literal["ROLE_USER", 1]
    parts: list[Part] = Field(min_length=1, max_length=MAX_PARTS)
    task_id: Id = ""
    context_id: Id = ""


class Configuration(Params):
    history_length: Length | None = None
    return_immediately: bool = False
    task_push_notification_config: Any = None


class Sending(Params):
    message: Message
    configuration: Configuration = Configuration()


class OneTask(Params):
    id: Id
    history_length: Length | None = None


class Listing(Params):
    context_id: Id = ""
    status: Annotated[str, Field(pattern="^TASK_STATE_[A-Z_]{1,30}$")] = "TASK_STATE_UNSPECIFIED"
    status_timestamp_after: Annotated[AwareDatetime, AfterValidator(_in_range)] | None = None
    page_size: int = Field(50, ge=1, le=MAX_PAGE)
    page_token: Id = ""
    history_length: Length = 0
    include_artifacts: bool = False


class Server(RpcView):
    def authorize(self, request: Request) -> None:
        signed_in(request).require(Role.ENGINEER)

    def answer(self, request: Request, call: Call) -> Json:
        asked = request.headers.get("A2A-Version") or request.query_params.get("A2A-Version") or VERSION
        if asked.split(".")[:2] != VERSION.split(".") or "/" in call.method:  # as in 0.3's `message/send`
            raise RpcError(WRONG_VERSION, f"Seconder speaks A2A {VERSION}, and no other version.")
        try:
            return _dispatch(request, call)
        except Refusal as refusal:
            mark_refused(request._request, refusal)
            raise RpcError(CODES.get(refusal.code, INVALID_PARAMS), refusal.detail) from None


def _dispatch(request: Request, call: Call) -> Json:
    match call.method:
        case "SendMessage":
            return {"task": _send(request, call.read(Sending))}
        case "GetTask":
            return _get(request, call.read(OneTask))
        case "CancelTask":
            tasks.cancel(signed_in(request), call.read(OneTask).id)
            return _get(request, call.read(OneTask))
        case "ListTasks":
            return _list(request, call.read(Listing))
    if "PushNotification" in call.method:
        raise RpcError(NO_PUSH, NO_PUSH_REASON)
    if call.method in NOT_OFFERED:
        raise RpcError(UNSUPPORTED, NOT_OFFERED[call.method])
    raise jsonrpc.no_such_method(call.method)


def _get(request: Request, asked: OneTask) -> Json:
    return schemas.task(tasks.find(signed_in(request), asked.id), site(request), history=asked.history_length)


def _send(request: Request, sending: Sending) -> Json:
    user, message, configuration = signed_in(request), sending.message, sending.configuration
    if configuration.task_push_notification_config:
        raise RpcError(NO_PUSH, NO_PUSH_REASON)
    texts = [part.text for part in message.parts if part.text is not None]
    if len(texts) < len(message.parts):
        raise RpcError(NOT_TEXT, "Seconder takes only text parts. It opens no file and fetches no URL.")
    id_ = tasks.send(
        user,
        message_id=message.message_id,
        text="\n\n".join(texts),
        task_id=message.task_id,
        context=message.context_id,
    )
    deadline = time.monotonic() + (0 if configuration.return_immediately else WAIT_S)
    while time.monotonic() < deadline and tasks.find(user, id_).state in tasks.BUSY:
        pool.release()
        time.sleep(POLL_EVERY_S)
    # Authenticated again, so that someone who lost their access meanwhile gets no answer.
    again = BearerAuthentication().authenticate(request)
    assert again
    task = tasks.find(again[0], id_)
    return schemas.task(task, site(request), history=configuration.history_length)


def _after(token: str) -> Q:
    try:
        moment, id_ = token.split("_")
        changed_at = _in_range(datetime.strptime(moment, "%Y%m%d%H%M%S%f%z"))
        return Q(changed_at__lt=changed_at) | Q(changed_at=changed_at, pk__lt=UUID(id_))
    except ValueError:
        raise RpcError(INVALID_PARAMS, "pageToken is not one that ListTasks gave.") from None


def _list(request: Request, asked: Listing) -> Json:
    conditions = {
        "context": asked.context_id,
        "state": asked.status.removesuffix("TASK_STATE_UNSPECIFIED"),
        "changed_at__gte": asked.status_timestamp_after,
    }
    found = tasks.for_user(signed_in(request)).filter(
        **{key: value for key, value in conditions.items() if value}
    )
    rest = found.filter(_after(asked.page_token)) if asked.page_token else found
    rows = list(rest.select_related("conversation").order_by("-changed_at", "-pk")[: asked.page_size + 1])
    page = rows[: asked.page_size]
    return {
        "tasks": [
            schemas.task(task, site(request), history=asked.history_length, artifacts=asked.include_artifacts)
            for task in page
        ],
        "nextPageToken": f"{page[-1].changed_at:%Y%m%d%H%M%S%f}Z_{page[-1].pk}" if rows != page else "",
        "pageSize": asked.page_size,
        "totalSize": found.count(),
    }
