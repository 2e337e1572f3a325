from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Outcome:
    """`done` says that the restart ran, not that the service is well. `unknown` is for a person to settle."""

    status: Literal["done", "failed", "unknown"]
    summary: str
    output: str = ""
