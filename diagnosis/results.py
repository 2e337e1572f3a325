"""What `rank_causes` returns."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from approvals.operations.base import CauseKind
from incidents.records import Time

Confidence = Literal["high", "medium", "low"]
Source = Literal[
    "status",
    "log",
    "silence",
    "blame",
    "change",
    "metric",
    "kubernetes",
    "datastore",
    "order",
    "incident",
    "history",
]


class Evidence(BaseModel):
    kind: Source
    text: str
    line: str | None = None  # from a log, exactly


class Remedy(BaseModel):
    action: str
    arguments: dict[str, Any]


class Chart(BaseModel):
    metric: str
    since: Time
    until: Time
    # Seconds after `since`, and the value. The model is not sent these.
    points: list[tuple[int, float]] = Field(serialization_alias="_points")


class Cause(BaseModel):
    service: str
    kind: CauseKind
    reason: str
    evidence: list[Evidence]
    score: float  # orders the causes, and is no probability
    confidence: Confidence
    began: Time | None
    ongoing: bool
    victim_of: str | None
    against_restart: str | None  # why restarting it is unlikely to cure this
    against: dict[str, str]  # the same, for each operation that it has
    remedy: Remedy | None
    no_remedy: str | None  # why there is none


class Ranking(BaseModel):
    incident: str | None
    service: str | None
    summary: str
    thin: bool
    causes: list[Cause]
    victims: list[str]  # of the first cause, however indirectly
    path: list[str]  # the calls that lead from the incident's service to the first cause
    chart: Chart | None  # of the first cause
    set_aside: list[str]
    not_checked: list[str]
    examined: list[str]
    since: Time
    until: Time
