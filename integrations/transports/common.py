"""What the transports share: who is calling, `{name}` placeholders, and reading an answer."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from integrations.http import NoAnswer

# Not after these signs, which start the braces of shells, curl and Go templates.
PLACEHOLDER = re.compile(r"(?<![$%{])\{([A-Za-z_]\w*)\}")
MAX_ANSWER = 1024 * 1024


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


def spelt(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def answer(text: str, *, cut: bool) -> Any:
    """A JSON object or list as it is, and anything else as text."""
    if cut:
        return {"output": text, "truncated": True}
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        value = None
    return value if isinstance(value, dict | list) else {"output": text}
