"""What the API reads and writes of conversations and tool calls."""

from datetime import datetime
from typing import Annotated, Any, Literal, NotRequired
from uuid import UUID

from pydantic import Field
from typing_extensions import TypedDict

from agent.chat.turns import MAX_MESSAGE
from agent.checking.provenance import Provenance
from agent.investigator.script import Button
from agent.models import ToolCall
from core.web.api import Error
from core.web.bodies import Body, OptionalFields, Text, Words, stated
from incidents.api import INCIDENT_ID

Status = Annotated[str, stated(enum=["idle", "working", "waiting_approval", "failed"])]


class NewConversation(
    OptionalFields, str_strip_whitespace=False, json_schema_extra={"examples": [{"incident": "INC-001"}]}
):
    incident: Annotated[Text, stated(pattern=f"^$|{INCIDENT_ID}", maxLength=50)] | None = None


class NewMessage(Body, json_schema_extra={"examples": [{"text": "What is broken?"}]}):
    text: Annotated[Words, stated(maxLength=MAX_MESSAGE)]


class ConversationHeading(TypedDict):
    id: UUID
    title: str
    incident: str | None
    shared: bool
    created_at: datetime


class UserMessage(TypedDict):
    role: Literal["user"]
    text: str
    warnings: list[str]
    author: str


class AgentMessage(TypedDict):
    role: Literal["agent"]
    text: str
    warnings: Annotated[list[str], Field(description="What the text says that the records do not bear out.")]
    record: Provenance
    author: Annotated[str, Field(description="The model.")]
    notice: str
    compacted: bool
    understood: NotRequired[Annotated[bool, Field(description="Only in the investigator's answers.")]]
    read_as: NotRequired[Annotated[str, Field(description="How the investigator read the message.")]]
    buttons: NotRequired[list[Button]]


class ToolCallRecord(TypedDict):
    id: int
    call: Annotated[int, Field(description="The number that answers cite it by.")]
    tool: str
    arguments: dict[str, Any]
    status: Annotated[str, stated(enum=ToolCall.Status.values)]
    code: str | None
    result: dict[str, Any] | None
    warnings: list[str]
    trace: list[dict[str, str]]
    proposal: int | None


class ConversationInFull(ConversationHeading):
    status: Status
    error: Error | None
    messages: list[UserMessage | AgentMessage]
    tool_calls: list[ToolCallRecord]


class Progress(TypedDict):
    status: Status


class ToolResult(TypedDict):
    result: dict[str, Any]
    warnings: Annotated[list[str], Field(description="Phrases in the result that look like instructions.")]
