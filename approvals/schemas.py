"""What the API reads and writes of proposals and freezes."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field, JsonValue
from typing_extensions import TypedDict

from approvals.models import Effect, Status
from approvals.proposing import MAX_REASON
from approvals.review.evidence import Item
from audit.rationales import MAX_RATIONALE, MIN_RATIONALE
from core.web.bodies import Body, Text, Words, stated

# Missing or blank passes here, so that one rule judges rationales for the page and the API alike.
Why = Annotated[
    Text, stated(minLength=MIN_RATIONALE, maxLength=MAX_RATIONALE), Field(description="Why, in words.")
]
WHY = "The pool is exhausted, and the runbook says to restart."


def _example(**example: JsonValue) -> dict[str, Any]:
    """An example, which also marks each of its fields as required."""
    return {"examples": [example], "required": list(example)}


class NewProposal(
    Body, json_schema_extra=_example(action="restart_service", arguments={"name": "inventory"})
):
    action: Words = Field(
        description="The name of a tool that writes, such as `restart_service` or `run_plan`."
    )
    arguments: dict[str, Any] = Field(description="Those of the tool of that name.")
    reason: Annotated[Text, stated(maxLength=MAX_REASON)] = ""


class Rationale(Body, json_schema_extra=_example(rationale=WHY)):
    rationale: Why = Field(default_factory=str)


class Signature(Rationale, json_schema_extra=_example(rationale=WHY, digest="DIGEST")):
    digest: Text = Field(default_factory=str, description="The proposal's, as you read it.")


class Settlement(
    Rationale, json_schema_extra=_example(rationale="It is running again.", outcome="succeeded")
):
    outcome: Literal["succeeded", "failed"]


class NewFreeze(Body, json_schema_extra=_example(reason="Year-end close.")):
    service: Text | None = Field(None, description="Without one, all writes are frozen.")
    reason: Why = Field(default_factory=str)


class SignedContent(TypedDict):
    id: int
    action: str
    arguments: dict[str, Any]
    title: str
    target: str
    how: str
    facts: dict[str, Any]
    evidence: list[Item]
    reason: str
    author: str
    requested_by: str
    expires_at: datetime


class DecisionRecord(TypedDict):
    user: str
    approved: bool
    self_approval: bool
    rationale: str
    time: datetime
    break_glass: bool
    reviewed_by: str | None
    review: str
    not_counted: Annotated[str, Field(description="Why this signature does not count. Empty if it does.")]


class SteererRecord(TypedDict):
    user: str
    words: str


class RequestRecord(TypedDict):
    user: str
    reason: Annotated[str, Field(description="Of someone who joined. The first reason is the proposal's.")]
    author: str
    withdrawn: bool
    prompted: Annotated[bool, Field(description="They did not ask, but raised the alert or incident.")]
    confirmed: bool
    steered_by: Annotated[list[SteererRecord], Field(description="Whose words the model had read.")]


class RefusalRecord(TypedDict):
    proposal: int
    user: str
    rationale: str
    time: datetime


class ResetRecord(TypedDict):
    user: str
    by: Annotated[str | None, Field(description="Null for the command line.")]
    kind: str
    time: datetime


class ProposalRecord(SignedContent):
    digest: Annotated[str, Field(description="SHA-256 of the fields from `id` to `expires_at`.")]
    status: Annotated[str, stated(enum=Status.values)]
    incident: str | None
    created_at: datetime
    requesters: list[str]
    withdrawn_by: list[str]
    requests: list[RequestRecord]
    decisions: list[DecisionRecord]
    outcome: str
    output: str
    effect: Annotated[
        str | None, stated(enum=[*Effect.values, None]), Field(description="Null until it is known.")
    ]
    effect_detail: str


class StepRecord(TypedDict):
    action: str
    arguments: dict[str, Any]
    title: str
    how: str
    status: Literal["pending", "running", "succeeded", "failed", "unknown", "skipped"]
    outcome: str
    output: str


class NewsRecord(TypedDict):
    time: datetime
    text: str


class BriefingRecord(TypedDict):
    dependents: list[str]
    news: list[NewsRecord]
    track_record: str | None
    runbook_steps: list[str]
    warnings: list[str]
    how_now: str
    successor: int | None
    predecessor: int | None


class NotificationRecord(TypedDict):
    kind: str
    channel: str
    result: str
    attempts: int
    error: str


class ProposalInFull(ProposalRecord):
    steps: list[StepRecord]
    cautions: Annotated[list[str], Field(description="What was known against it when it was proposed.")]
    way_back: Annotated[int | None, Field(description="After `worse`, the proposal that would undo it.")]
    may: Annotated[list[str], Field(description="What you can do now, as the routes are named.")]
    notice: str
    why_not: Annotated[str, Field(description="Why you may not sign it.")]
    signatures_needed: int
    earlier_refusal: RefusalRecord | None
    resets: list[ResetRecord]
    briefing: BriefingRecord
    notifications: list[NotificationRecord]


class FreezeRecord(TypedDict):
    id: int
    service: str | None
    reason: str
    set_by: str
    created_at: datetime
