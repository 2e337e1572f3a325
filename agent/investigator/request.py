"""A message as it was read, and what it is read against."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.utils import timezone

from agent.investigator.reading.periods import Period
from agent.investigator.reading.questions import BY_NAME, MEASURES
from core.text import shorten

MAX_ASIDE = 60
_VERBS = {"rollback": "roll back"}


@dataclass(frozen=True)
class Request:
    intent: (
        str  # a question's name, "order", "note", or one with a fixed reply; "" when it was not understood
    )
    service: str = ""
    incident: str = ""
    text: str = ""  # of a note, what to search for, or whom a doubt suspects
    others: list[str] = field(default_factory=list)  # further services or incidents that were named
    meanings: frozenset[str] = frozenset()
    values: dict[str, str] = field(default_factory=dict)  # by placeholder
    unknown: list[str] = field(default_factory=list)
    period: Period | None = None
    verb: str = ""  # of the write that it speaks of
    arguments: dict[str, Any] = field(default_factory=dict)  # of that write, but for its target
    restarted: tuple[str, ...] = ()
    asker: str = ""
    is_question: bool = False  # by its form
    aside: tuple[str, ...] = ()  # the clauses that were passed over, as typed
    further: tuple["Request", ...] = ()  # the message's other questions

    def has(self, *meanings: str) -> bool:
        return not self.meanings.isdisjoint(meanings)

    @property
    def level(self) -> str:
        if self.has("warning"):
            return "warning"
        # Other text names the error itself, at whatever level it was logged.
        return "error" if self.has("error", "bad") and self.text[:1] in ("", "/") else ""

    @property
    def person(self) -> str:
        return self.values.get("PERSON", "")

    @property
    def limit(self) -> int | None:
        return max(int(self.values["LIMIT"]), 1) if "LIMIT" in self.values else None

    @property
    def change_kind(self) -> str:
        if self.has("config"):
            return "" if self.has("deploy") else "config"
        return "deploy" if self.has("deploy") and not self.has("change") else ""

    @property
    def measures(self) -> list[str]:
        named = [self.values["MEASURE"]] if "MEASURE" in self.values else []
        failing = ["errors"] if self.has("error") or {"traffic", "bad"} <= self.meanings else []
        return named or [each for each in MEASURES if self.has(each) or each in failing]

    @property
    def shown(self) -> str:
        """The reading, with what it leaves out."""
        aside = " ".join(f"“{shorten(each, MAX_ASIDE)}”" for each in self.aside)
        return f"{self.reading} (set aside: {aside})" if self.reading and aside else self.reading

    @property
    def reading(self) -> str:
        """Such as "Errors of checkout, 28 Dec"."""
        return "; ".join(each._read() for each in (self, *self.further))

    def _read(self) -> str:
        names = " and ".join(filter(None, [self.incident, self.service, *self.others]))
        if self.intent in ("order", "impact"):
            given = "".join(f", {key} {value}" for key, value in self.arguments.items())
            lead = "Propose" if self.intent == "order" else "Dry run"
            return f"{lead}: {_VERBS.get(self.verb, self.verb)} {names}".strip() + given
        title = "A note{:on}" if self.intent == "note" else self._title()
        lead, _, joint = title.rstrip("}").partition("{")
        joint = joint[1:] if joint else "of"
        said = " ".join(filter(None, [lead, joint, names])) if names and lead else lead
        details = [
            f"“{self.text}”" if self.text and self.intent != "note" else "",
            self.values.get("VERSION"),
            self.person,
            f"before or after the last {self.values['SEQUENCE']}" if "SEQUENCE" in self.values else "",
            f"the last {self.limit}" if self.limit else "",
            str(self.period or ""),
        ]
        return ", ".join([said, *filter(None, details)]) if said else ""

    def _title(self) -> str:
        if self.intent == "logs" and self.level:
            return f"{self.level.capitalize()}s{{}}"
        if self.intent == "metrics" and self.measures:
            return f"Metrics ({', '.join(self.measures)}){{}}"
        if self.intent == "changes" and self.change_kind:
            return {"config": "Configuration changes{}", "deploy": "Deploys{}"}[self.change_kind]
        if self.intent == "incidents":
            severity = f"SEV{self.values['SEVERITY']}" if "SEVERITY" in self.values else ""
            which = " ".join(
                filter(
                    None,
                    [
                        self.standing,
                        severity,
                        "incidents{:on the service of}" if self.incident else "incidents{}",
                    ],
                )
            )
            return which[0].upper() + which[1:]
        return BY_NAME[self.intent].title if self.intent in BY_NAME else ""

    @property
    def standing(self) -> str:
        """Which incidents are asked for: "open", "resolved", or "" for both."""
        if self.has("open", "fixed") and not self.has("past"):
            return "" if {"open", "fixed"} <= self.meanings else "open" if self.has("open") else "resolved"
        if self.has("fixed") or (self.has("earlier") and not self.period):
            return "resolved"
        return "" if self.period or self.has("all", "past", "latest") else "open"


@dataclass(frozen=True)
class Context:
    """What the conversation has been about."""

    service: str = ""
    incident: str = ""
    incident_is_newer: bool = False
    page: str = ""  # the incident on whose page it is
    last: Request | None = None
    offer: str = ""  # the request that the last answer invited
    no_proposals: bool = False  # someone has said not to act
    restarted: tuple[str, ...] = ()  # services that someone said they had restarted


@dataclass(frozen=True)
class Installation:
    """What the asker may see of it, and when they asked."""

    services: list[str]
    measures: list[str] = field(default_factory=list)  # the names of the services' metrics
    unresolved: dict[str, str] = field(
        default_factory=dict
    )  # each open incident's severity and title, by its id
    opened_at: Callable[[str], datetime | None] = lambda incident: None
    now: datetime = field(default_factory=timezone.now)  # in the asker's zone
    titles: dict[str, tuple[str, str]] = field(
        default_factory=dict
    )  # with the service, of the latest incidents
    alerts: dict[str, list[str]] = field(default_factory=dict)  # the open incidents of each alert's name
    teams: dict[str, list[str]] = field(default_factory=dict)  # the services of each
    people: list[str] = field(default_factory=list)
    summaries: list[str] = field(default_factory=list)  # of the latest changes

    @property
    def live(self) -> str:
        """The only open incident, or the only one above SEV3."""
        serious = [id_ for id_, said in self.unresolved.items() if not said.startswith("SEV3")]
        candidates = serious or list(self.unresolved)
        return candidates[0] if len(candidates) == 1 else ""
