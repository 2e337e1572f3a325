"""How a workload stands, as plain data. Imports no client."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

Trouble = Literal[
    "image",
    "configuration",
    "unschedulable",
    "refused",
    "memory",
    "liveness",
    "crashing",
    "unready",
    "endpoints",
]


@dataclass(frozen=True)
class Problem:
    trouble: Trouble
    about: str  # such as "Pod/web-0"
    message: str  # in Kubernetes' words
    began: datetime | None = None  # when its pod was made
    ended: datetime | None = None  # if the pod is ready again: when its container last died
    stalls_rollout: bool = False  # its pod is of the newest revision, and older ones still serve


@dataclass(frozen=True)
class Rollout:
    kind: Literal["deploy", "rollback", "restart"]
    revision: int
    image: str
    tag: str
    time: datetime


@dataclass(frozen=True)
class Standing:
    wanted: int
    ready: int
    problems: list[Problem] = field(default_factory=list)
    rollouts: list[Rollout] = field(default_factory=list)  # newest first
    gaps: list[str] = field(default_factory=list)
