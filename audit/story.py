"""What became of one proposal, told from its audit entries alone."""

from dataclasses import dataclass
from typing import Any

from audit import people
from audit.models import Entry
from audit.receipts.receipt_format import Decision, Reset, Step
from core.errors import NotFound

CREATED = "proposal.created"
APPROVED = "proposal.approved"
JOINED = "proposal.joined"
WITHDRAWALS = ("proposal.left", "proposal.withdrawn")
LATEST_APPROVALS, MAX_SERVICES = 100, 20
STEP_FAMILIES = ("proposal.", "action.")
# Other entries repeat the signers' rationales; in these, the rationale or review is the actor's own.
DECISIONS = {
    "proposal.signed": "signed",
    APPROVED: "signed",
    "proposal.rejected": "refused",
    "proposal.reviewed": "reviewed",
    "action.settled": "settled",
}


@dataclass(frozen=True)
class Story:
    steps: list[Entry]  # oldest first, beginning with CREATED

    @property
    def created(self) -> Entry:
        return self.steps[0]

    def latest(self, name: str, default: Any = "") -> Any:
        return next((step.data[name] for step in reversed(self.steps) if name in step.data), default)

    @property
    def requesters(self) -> list[str]:
        return list(self.latest("requested_by", []))

    @property
    def asked_by(self) -> str:
        return people.requesters((name, name in self.withdrawn) for name in self.requesters)

    @property
    def withdrawn(self) -> list[str]:
        """Requesters whose last step was to take their request back."""
        last = {step.actor: step.event for step in self.steps if step.event in (JOINED, *WITHDRAWALS)}
        return list(self.latest("withdrawn", [name for name, event in last.items() if event != JOINED]))

    @property
    def confirmations(self) -> list[Entry]:
        return [step for step in self.steps if step.event == "proposal.confirmed"]

    @property
    def resets(self) -> list[Reset]:
        every = {str(one): one for step in self.steps for one in step.data.get("resets", [])}
        return [Reset(**one) for one in every.values()]

    @property
    def joined(self) -> list[Entry]:
        """Where others asked for the same, with reasons of their own."""
        return [step for step in self.steps if step.event == JOINED and step.data.get("reason")]

    @property
    def decisions(self) -> list[Decision]:
        not_counted = self.latest("not_counted", [])
        return [
            Decision(
                user=step.actor,
                decision=DECISIONS[step.event],
                rationale=step.data.get("review") or step.data.get("rationale", ""),
                self_approval=bool(step.data.get("self_approval")),
                break_glass=step.event == APPROVED and bool(step.data.get("break_glass")),
                not_counted=DECISIONS[step.event] == "signed" and step.actor in not_counted,
                time=step.link.time,
            )
            for step in self.steps
            if step.event in DECISIONS
        ]

    @property
    def _ending(self) -> Entry | None:
        """A worker's late report ends nothing: `unknown` stands until a person settles it."""
        endings = [
            step for step in self.steps if "outcome" in step.data and step.event != "action.reported_late"
        ]
        return endings[-1] if endings else None

    @property
    def status(self) -> str:
        if ending := self._ending:
            return str(ending.data.get("settled_as") or ending.event.partition(".")[2])
        events = {step.event for step in self.steps}
        return "running" if "action.started" in events else "approved" if APPROVED in events else "pending"

    @property
    def outcome(self) -> str:
        return str(self._ending.data["outcome"]) if self._ending else ""

    @property
    def plan(self) -> list[Step]:
        """Empty unless it is a plan."""
        created = self.created.data
        if created.get("action") != "run_plan":
            return []
        ran = {
            entry.data["step"]: entry.data.get("ended", {"status": "running"})
            for entry in self.steps
            if "step" in entry.data
        }
        unbegun = {"status": "skipped" if self._ending else "pending"}
        pairs = zip(created["arguments"]["steps"], created["facts"]["steps"], strict=True)
        return [
            Step(**asked, title=shown["title"], **ran.get(number, unbegun))
            for number, (asked, shown) in enumerate(pairs, 1)
        ]

    @property
    def effect(self) -> Entry | None:
        return next((step for step in self.steps if step.event == "action.effect"), None)

    @property
    def execution(self) -> dict[str, Any]:
        return {name: self.latest(name) for name in ("executed_by", "before", "after", "output")}


def first_entry(proposal: int) -> Entry | None:
    # The event is tested here: in the query it would tempt SQLite to read every proposal's first entry.
    first = Entry.objects.filter(proposal=proposal).order_by("seq").first()
    return first if first and first.event == CREATED else None


def beginning(proposal: int) -> Entry:
    if created := first_entry(proposal):
        return created
    raise NotFound(f"The audit log has no proposal {proposal}.")


def columns_of(created: Entry) -> dict[str, Any]:
    """For `record`: what files another entry under the same proposal."""
    return {name: getattr(created, name) for name in ("target", "service", "incident", "proposal")}


def lately_acted_on() -> list[str]:
    """The services of the latest approvals, by name."""
    latest = Entry.objects.filter(event=APPROVED).order_by("-seq").values_list("service", flat=True)
    return sorted(list(dict.fromkeys(filter(None, latest[:LATEST_APPROVALS])))[:MAX_SERVICES])


def for_proposal(proposal: int) -> Story:
    beginning(proposal)
    entries = Entry.objects.filter(proposal=proposal).order_by("seq")
    return Story([entry for entry in entries.iterator() if entry.event.startswith(STEP_FAMILIES)])
