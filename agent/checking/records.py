"""The records that an answer is checked against."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from core.text import objects_in
from masking import texts

INCIDENT_ID = re.compile(r"(?<![\w-])INC-0*(\d{1,9})(?!\w)", re.IGNORECASE)
NAME = re.compile(r"\w(?:[\w.-]*\w)?")
# These tools' results say what should be done, not what was.
INSTRUCTIONS = ("get_runbook", "search_runbooks", "list_skills", "load_skill")


def words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold())


def names(text: str) -> set[str]:
    return set(NAME.findall(text.lower()))


def incident_numbers(text: str) -> set[int]:
    return {int(number) for number in INCIDENT_ID.findall(text)}


def _facts(item: dict[str, Any]) -> Iterator[str]:
    """An object's own values, with a key only where it is a count: `restarts: 3`, and never `can_restart`."""
    for key, value in item.items():
        if type(value) is int and value > 0:
            yield f"{key}={value}"
        elif key in ("kind", "action") and isinstance(value, str):
            yield f"{value}=1"
        else:
            yield from (
                one for one in (value if isinstance(value, list) else [value]) if isinstance(one, str)
            )


@dataclass(frozen=True)
class Result:
    tool: str
    arguments: dict[str, Any]
    value: dict[str, Any]


@dataclass(frozen=True)
class Write:
    """A proposal that the conversation made."""

    action: str
    target: str
    status: str
    ran: bool = False  # to its end, whether or not that helped


@dataclass(frozen=True)
class Records:
    results: list[Result] = field(default_factory=list)  # one for each call so far
    writes: list[Write] = field(default_factory=list)  # oldest first
    told: list[str] = field(default_factory=list)  # what people wrote
    services: frozenset[str] = frozenset()

    @cached_property
    def _read(self) -> list[Result]:
        """Without saved notes, whose results only repeat the model's own words."""
        return [result for result in self.results if result.tool != "save_incident_note"]

    @cached_property
    def incidents(self) -> set[int]:
        found: list[Any] = [
            *(result.value for result in self._read),
            *(write.target for write in self.writes),
        ]
        found += [result.value.get("incident") for result in self.results]
        return incident_numbers("\n".join(texts(found)))

    @cached_property
    def resolved(self) -> set[int]:
        rows = (row for result in self._read for row in objects_in(result.value))
        resolved = (row for row in rows if row.get("status") == "resolved" or row.get("resolved_at"))
        return incident_numbers(" ".join(str(row.get("id") or row.get("incident")) for row in resolved))

    @cached_property
    def failing(self) -> set[str]:
        """The services that were failing when last read, with nothing proposed since."""
        conditions: dict[str, Any] = {}
        for result in self._read:
            if "proposal" in result.value:
                conditions.clear()
            rows = (row for row in objects_in(result.value) if "condition" in row)
            conditions |= {str(row.get("name")): row["condition"] for row in rows}
        return {name for name in self.services if conditions.get(name) == "failing"}

    @cached_property
    def saved_a_note(self) -> bool:
        return any(one.tool == "save_incident_note" and "error" not in one.value for one in self.results)

    @cached_property
    def history(self) -> list[tuple[str, set[str]]]:
        """What results and people report, in lower case, each with the words that say what it is about."""
        reports = [(text.lower(), (names(text) & self.services) or set(self.services)) for text in self.told]
        for result in self._read:
            if result.tool not in INSTRUCTIONS and not result.value.keys() & {"error", "proposal"}:
                asked = " ".join(texts(result.arguments))
                for item in objects_in(result.value):
                    text = "\n".join(_facts(item)).lower()
                    reports.append((text, names(f"{asked} {text}")))
        return reports

    @cached_property
    def _lines(self) -> list[list[str]]:
        sources = [*texts([result.value for result in self._read]), *self.told]
        return [words(line) for line in {line for text in sources for line in text.splitlines()}]

    def holds(self, quotation: list[str]) -> bool:
        """Whether one line has all these words, in this order. People leave parts out when they quote."""
        return any(all(word in rest for word in quotation) for line in self._lines for rest in [iter(line)])
