"""What `rank_causes` returns."""

from typing import Any, Literal

from pydantic import BaseModel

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
    remedy: Remedy | None
    no_remedy: str | None  # why there is none


class Ranking(BaseModel):
    incident: str | None
    service: str | None
    summary: str
    thin: bool
    causes: list[Cause]
    victims: list[str]  # of the first cause, however indirectly
    set_aside: list[str]
    not_checked: list[str]
    examined: list[str]
    since: Time
    until: Time
