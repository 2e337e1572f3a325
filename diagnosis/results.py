"""What `rank_causes` returns."""

from typing import Literal

from pydantic import BaseModel

from incidents.records import Time

Confidence = Literal["high", "medium", "low"]
Kind = Literal["status", "log", "silence", "blame", "change", "metric", "order", "incident", "history"]


class Evidence(BaseModel):
    kind: Kind
    text: str
    line: str | None = None  # from a log, exactly


class Cause(BaseModel):
    service: str
    reason: str
    evidence: list[Evidence]
    score: float  # orders the causes, and is no probability
    confidence: Confidence
    began: Time | None
    victim_of: str | None
    against_restart: str | None  # why restarting it is unlikely to cure this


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
