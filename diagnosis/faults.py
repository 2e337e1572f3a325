"""What one service's anomalies add up to: a kind of cause, a mechanism, and a sentence that says so."""

from dataclasses import dataclass
from functools import cached_property

from approvals.operations.base import CauseKind
from diagnosis import mechanisms
from diagnosis.anomalies import Anomaly, Direction
from diagnosis.ranking import Verdict
from diagnosis.snapshot import Seen

# Faults that a new version is seldom behind, even when one has just gone out.
NOT_OF_CODE = ("disk", "lock", "replication", "network", "scheduling")


@dataclass
class Fault:
    verdict: Verdict
    seen: Seen

    @cached_property
    def signs(self) -> list[Anomaly]:
        """The largest first."""
        return sorted((each for each in self.verdict.anomalies if each.size), key=lambda each: -each.size)

    @cached_property
    def shown(self) -> Anomaly | None:
        """The sign that tells the mechanism. What the service shows itself comes before what its callers were told."""

        def precedence(sign: Anomaly) -> tuple[bool, bool, int]:
            hearsay = sign.source == "blame" and sign.direction == Direction.SYMPTOM
            return not sign.ongoing, hearsay, mechanisms.place(sign.mechanism)

        own = (each for each in self.signs if each.mechanism and not (each.told and each.points_at))
        return min(own, key=precedence, default=None)

    @property
    def mechanism(self) -> mechanisms.Mechanism | None:
        return self.shown.mechanism if self.shown else None

    @cached_property
    def change(self) -> Anomaly | None:
        return next((each for each in self.signs if each.source == "change" and each.says), None)

    @cached_property
    def _telling(self) -> list[Anomaly]:
        """Its own doings say more than its status does, and that more than what others say of it."""
        said = [each for each in self.signs if each.says and each.source != "change"]
        return sorted(
            (each for each in said if each.size >= said[0].size / 3),
            key=lambda each: (
                each.source != "silence",
                each.direction == Direction.SYMPTOM,
                each.source in ("status", "blame"),
            ),
        )

    @cached_property
    def kind(self) -> CauseKind:
        kinds: list[CauseKind] = [self.mechanism.kind] if self.mechanism else []
        kinds += [each.kind for each in self._telling if each.kind != "unknown"]
        of_code = not set(kinds[:1]) & set(NOT_OF_CODE) and self.mechanism is not mechanisms.NO_REPLICAS
        if self.change and self.change.kind != "unknown" and of_code:
            return self.change.kind
        return kinds[0] if kinds else "unknown"

    @property
    def ongoing(self) -> bool:
        said = [
            each for each in self.signs if each.says and each.source != "change" and each.ongoing is not None
        ]
        return not said or any(each.ongoing for each in said if each.size >= said[0].size / 10)

    @property
    def reason(self) -> str:
        if culprit := self.verdict.victim_of:
            return f"{self.seen.name} is more likely a victim of {culprit}."
        after = f", {self.change.says}" if self.change else ""
        return f"{self.seen.name} {self._says()}{after}.{'' if self.ongoing else ' It has recovered.'}"

    def _says(self) -> str:
        if self.shown and self.shown.source in ("kubernetes", "datastore"):
            return self.shown.says  # these know the fault, where a log only suggests it
        if self.mechanism and self.mechanism is not mechanisms.STOPPED:
            return f"shows signs of {self.mechanism.name}"
        if self.mechanism is mechanisms.STOPPED and self._telling and self._telling[0].source == "log":
            return f"is {self.seen.status}, and seems to have stopped"  # its last lines say less than that
        if self._telling:
            return self._telling[0].says
        logged = any(each.source == "log" for each in self.signs)
        return "has logged something unusual" if logged else "is implicated by its records alone"
