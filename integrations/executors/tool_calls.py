"""What teams' tools share: who is calling, `{name}` placeholders, and the result that an outcome makes."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from integrations.errors import IntegrationError
from integrations.excerpts import one_line
from integrations.executors.outcome import Outcome
from integrations.http import NoAnswer

# Not after these signs, which start the braces of shells, curl and Go templates.
PLACEHOLDER = re.compile(r"(?<![$%{])\{([A-Za-z_]\w*)\}")
MAX_ANSWER = 1024 * 1024
MAX_ERROR_OUTPUT = 2000


class OutOfTime(NoAnswer):
    """It was started, and stopped at its time limit. It may have had its effect."""


@dataclass(frozen=True)
class Identity:
    user: str
    roles: list[str]
    teams: list[str]

    @property
    def headers(self) -> dict[str, str]:
        return {
            "x-seconder-user": self.user,
            "x-seconder-roles": ",".join(self.roles),
            "x-seconder-teams": ",".join(quote(team, safe="") for team in self.teams),
        }


def placeholders(templates: Iterable[str]) -> set[str]:
    return {name for template in templates for name in PLACEHOLDER.findall(template)}


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def result_of(outcome: Outcome) -> Any:
    """A JSON object or list as it is, and anything else as text. Raises unless the outcome is `done`."""
    if outcome.timed_out:
        raise OutOfTime(outcome.summary)
    if outcome.status != "done":
        error = NoAnswer if outcome.status == "unknown" else IntegrationError
        raise error(f"{outcome.summary} {_tail(outcome.output)}".strip(), retryable=outcome.retryable)
    value = {"output": outcome.body, "truncated": True} if outcome.cut else _parsed(outcome.body)
    if not outcome.stderr.strip():
        return value
    # A pipeline whose first command fails exits 0, and says so only here.
    return {
        "stderr": _tail(outcome.stderr),
        **(value if isinstance(value, dict) else {"result": value}),
    }


def _parsed(text: str) -> Any:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        value = None
    return value if isinstance(value, dict | list) else {"output": text}


def _tail(text: str) -> str:
    """Cuts at the start of a line, because masking finds a secret by the name before it."""
    if len(text) <= MAX_ERROR_OUTPUT:
        return text.strip()
    _, _, lines = text[-MAX_ERROR_OUTPUT:].partition("\n")
    return f"…\n{lines}".strip() if lines.strip() else one_line(text)
