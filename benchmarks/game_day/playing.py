"""Plays one fault: injects it, signs whatever is proposed, notes what happens, and clears up."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime

from benchmarks.game_day.faults import Day, Fault
from benchmarks.game_day.installation import Json
from benchmarks.game_day.people import Channels

POLL_S = 0.5
LONGEST_S = 180
TEAMS = {
    "web": "storefront",
    "shop": "storefront",
    "billing": "payments",
    "orders-db": "data",
    "cache": "data",
}
RESOLVING = "resolve_incident"


def wait_for(done: Callable[[], object], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not done():
        if time.monotonic() > deadline:
            return False
        time.sleep(POLL_S)
    return True


@dataclass
class Play:
    day: Day
    channels: Channels
    fault: Fault
    incidents: dict[str, Json] = field(default_factory=dict)  # the oldest first
    proposals: dict[int, Json] = field(default_factory=dict)
    named: list[str | None] = field(default_factory=list)  # by each incident's finding, before any remedy ran
    alerted_at: float = 0
    finding_s: float | None = None  # to the first finding that is right
    cure_s: float | None = None
    told: bool = False

    def run(self) -> None:
        seconder = self.day.seconder
        self._before = {
            each["id"] for path in ("incidents/", "proposals/") for each in seconder.get(path)["results"]
        }
        heard = len(self.channels.messages)
        with self.fault.inject(self.day):
            wait_for(self._is_over, LONGEST_S)
            self.told = self._were_told(heard)
        wait_for(lambda: self.day.users.are_well and self._resolve(), LONGEST_S)
        self._look_at_proposals(sign=False)

    def _is_over(self) -> bool:
        self._look_at_incidents()
        self._look_at_proposals(sign=True)
        if not self.incidents:
            return False
        if self.fault.remedy and self.proposals and self.cure_s is None and self.day.users.are_well:
            self.cure_s = self.day.users.last_bad - self.alerted_at
        live = [
            each for each in self.proposals.values() if each["status"] not in ("stale", "rejected", "expired")
        ]
        if live:
            return all(each["effect"] for each in live) and (
                self.cure_s is not None or not self.day.users.are_well
            )
        return time.time() > self.alerted_at + self.fault.watched_s

    def _look_at_incidents(self) -> None:
        listed = self.day.seconder.get("incidents/")["results"]
        self.incidents = {
            each["id"]: each
            for each in sorted(listed, key=lambda each: each["id"])
            if each["id"] not in self._before
        }
        if not self.incidents or any(each["status"] != "pending" for each in self.proposals.values()):
            return
        self.alerted_at = min(
            datetime.fromisoformat(each["opened_at"]).timestamp() for each in self.incidents.values()
        )
        findings = [self.day.seconder.get(f"incidents/{id_}/finding/") for id_ in self.incidents]
        findings = [each for each in findings if each["ranking"]]
        self.named = [
            None if each["ranking"]["thin"] else each["ranking"]["causes"][0]["service"] for each in findings
        ]
        right = [each for each, name in zip(findings, self.named, strict=True) if name == self.fault.cause]
        if right and self.finding_s is None:
            self.finding_s = datetime.fromisoformat(right[0]["made_at"]).timestamp() - self.alerted_at

    def _look_at_proposals(self, *, sign: bool) -> None:
        for listed in self.day.seconder.get("proposals/")["results"]:
            if listed["id"] not in self._before and listed["action"] != RESOLVING:
                self.proposals[listed["id"]] = proposal = self.day.seconder.get(f"proposals/{listed['id']}/")
                if sign and proposal["status"] == "pending":
                    signature = {
                        "digest": proposal["digest"],
                        "rationale": "The game day signs whatever is proposed.",
                    }
                    self.day.seconder.post("ada", f"proposals/{listed['id']}/approve/", **signature)

    def _were_told(self, heard: int) -> bool:
        """Each incident's team, and whoever is on call."""
        messages = self.channels.messages[heard:]
        told = {(each.channel, id_) for each in messages for id_ in self.incidents if id_ in each.text}
        due = {
            (channel, id_)
            for id_, each in self.incidents.items()
            for channel in (TEAMS[each["service"]], "on-call")
        }
        most = max(Counter(each.channel for each in messages).values(), default=0)
        return bool(due) and due <= told and most <= (self.fault.most_messages or most)

    def _resolve(self) -> bool:
        """As the engineer on call would, once the alerts have cleared."""
        still_open = [
            each for each in self.day.seconder.get("incidents/")["results"] if each["status"] != "resolved"
        ]
        for each in still_open:
            self.day.seconder.post(
                "erin", f"incidents/{each['id']}/resolve/", rationale="Its alerts have cleared."
            )
        return not still_open

    @property
    def proposed(self) -> list[tuple[str, str]]:
        return list(
            dict.fromkeys(
                (each["action"], each["arguments"].get("name", "")) for each in self.proposals.values()
            )
        )

    @property
    def harmful(self) -> list[tuple[str, str]]:
        return [each for each in self.proposed if each != (self.fault.remedy, self.fault.cause)]

    @property
    def cause_is_right(self) -> bool:
        """One incident's finding is sure of it, and none is sure of another."""
        return self.fault.cause in self.named and set(self.named) <= {self.fault.cause, None}

    @property
    def cured(self) -> bool:
        remedied = self.cure_s is not None if self.fault.remedy else True
        return self.told and self.cause_is_right and remedied and not self.harmful
