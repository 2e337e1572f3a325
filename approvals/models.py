from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db import models
from django.db.models import F, Q
from django.urls import reverse
from django.utils import timezone

from accounts.models import User
from audit import people
from core.models import Job
from core.text import digest
from incidents.models import Incident, Service


class Status(models.TextChoices):
    PENDING = "pending"
    APPROVED = "approved"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    UNKNOWN = "unknown"
    REJECTED = "rejected"
    EXPIRED = "expired"
    STALE = "stale"
    WITHDRAWN = "withdrawn"


UNDER_WAY = [Status.PENDING, Status.APPROVED, Status.RUNNING]
UNSTARTED = [Status.PENDING, Status.APPROVED]
RAN = [Status.SUCCEEDED, Status.FAILED, Status.UNKNOWN]
# Nobody decided against these, so they can be proposed afresh.
REPEATABLE = [Status.STALE, Status.EXPIRED]
# While a proposal is in one of these, no other may run on the same thing.
HOLDING = [Status.APPROVED, Status.RUNNING, Status.UNKNOWN]
MAX_TITLE = 300
PLAN = "run_plan"
EXECUTOR = "system:executor"


class Effect(models.TextChoices):
    """What the service did after a run."""

    HELPED = "helped"
    NO_CHANGE = "no_change"
    WORSE = "worse"
    UNCLEAR = "unclear"


@dataclass(frozen=True)
class Step:
    """One operation of a proposal, as it was shown. Only a plan has more than one."""

    proposal: "Proposal"
    number: int  # from 1
    action: str
    arguments: dict[str, Any]
    title: str
    target: str
    how: str
    facts: dict[str, Any]
    service: Service | None
    incident_id: int | None


class Proposal(models.Model):
    """A request to run an operation. The fields in `signed_content` never change."""

    action = models.CharField(max_length=64)
    arguments = models.JSONField()
    title = models.CharField(max_length=MAX_TITLE)
    target = models.CharField(max_length=MAX_TITLE)
    how = models.TextField()  # what will run, in full
    facts = models.JSONField()  # what the operation rests on: see `Operation.differences`
    evidence = models.JSONField()
    reason = models.TextField(blank=True)
    author = models.CharField(max_length=200, blank=True)  # who wrote `reason`, if not `requested_by`
    requested_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField()
    digest = models.CharField(max_length=64)

    service = models.ForeignKey(Service, models.PROTECT, null=True, related_name="proposals", db_index=False)
    incident = models.ForeignKey(Incident, models.PROTECT, null=True, related_name="proposals")
    service_ids = models.JSONField(default=dict)  # of all that it may touch, by the names that they had then
    request_key = models.CharField(max_length=64)  # the same for the same action and arguments
    lock_key = models.CharField(max_length=300)  # the same for proposals that must not run together
    status = models.CharField(max_length=10, choices=Status, default=Status.PENDING)
    outcome = models.TextField(blank=True)  # how it ended, from records
    output = models.TextField(blank=True)  # what the executor printed
    ended_at = models.DateTimeField(null=True)
    stopped = models.TextField(blank=True)  # why a plan's next step must not begin
    effect = models.CharField(max_length=10, choices=Effect, blank=True)  # blank until it is known
    effect_detail = models.TextField(blank=True)

    notice = signed_so_far = ""  # for its row in a list: see `review.inbox.judged`

    class Meta:
        ordering = ["-id"]
        indexes = [
            models.Index(fields=["status", "id"], name="proposal_by_status"),
            models.Index(fields=["service", "id"], name="proposal_by_service"),
            models.Index(fields=["service", "status", "id"], name="proposal_by_service_status"),
            models.Index(fields=["request_key", "id"], name="proposal_by_request"),
            models.Index(fields=["created_at"], name="proposal_by_time"),
        ]
        constraints = [
            models.CheckConstraint(name="proposal_status", condition=Q(status__in=Status.values)),
            models.UniqueConstraint(
                fields=["request_key"], condition=Q(status=Status.PENDING), name="one_pending_proposal"
            ),
            models.UniqueConstraint(
                fields=["lock_key"], condition=Q(status__in=HOLDING), name="one_execution_at_a_time"
            ),
        ]

    def __str__(self) -> str:
        return f"#{self.pk} {self.title}"

    def get_absolute_url(self) -> str:
        return reverse("proposal", args=[self.pk])

    @property
    def is_under_way(self) -> bool:
        return self.status in UNDER_WAY

    @property
    def is_plan(self) -> bool:
        return self.action == PLAN

    @property
    def steps(self) -> list[Step]:
        if not self.is_plan:
            shown = (self.title, self.target, self.how, self.facts, self.service, self.incident_id)
            return [Step(self, 1, self.action, self.arguments, *shown)]
        pairs = zip(self.arguments["steps"], self.facts["steps"], strict=True)
        return [
            Step(self, number, **asked, **shown | {"service": self._services.get(shown["service"])})
            for number, (asked, shown) in enumerate(pairs, 1)
        ]

    @cached_property
    def _services(self) -> dict[int, Service]:
        return Service.objects.in_bulk([step["service"] for step in self.facts["steps"] if step["service"]])

    @property
    def execution(self) -> "Execution":
        """Of the last step that was queued."""
        return self.executions.latest("step")

    @property
    def asked_by(self) -> str:
        asking = (one for one in self.requesters.all() if not one.prompted)
        return people.requesters((one.user.username, one.withdrawn) for one in asking)

    def attached(self, tool: str) -> dict[str, Any]:
        """The result of a read that Seconder itself put in the evidence. Empty if there is none."""
        items = (item for item in self.evidence if (item["source"], item["tool"]) == ("seconder", tool))
        return next((item["result"] for item in items), None) or {}

    def signed_content(self) -> dict[str, Any]:
        return {
            "id": self.pk,
            "action": self.action,
            "arguments": self.arguments,
            "title": self.title,
            "target": self.target,
            "how": self.how,
            "facts": self.facts,
            "evidence": self.evidence,
            "reason": self.reason,
            "author": self.author,
            "requested_by": self.requested_by.username,
            "expires_at": f"{self.expires_at:%Y-%m-%dT%H:%M:%SZ}",
        }

    def content_digest(self) -> str:
        return digest(self.signed_content())


class Requester(models.Model):
    """Someone who asked for a proposal. Asking for one that is already pending joins it."""

    proposal = models.ForeignKey(Proposal, models.PROTECT, related_name="requesters")
    user = models.ForeignKey(User, models.PROTECT, related_name="+")
    conversation = models.CharField(max_length=36, blank=True)
    invocation = models.CharField(max_length=100, blank=True)
    # Someone who withdrew still asked for it, and so still may not sign it.
    withdrawn = models.BooleanField(default=False)
    # They did not ask: the agent did, unasked, because of their alert or incident.
    prompted = models.BooleanField(default=False)
    reason = models.TextField(blank=True)  # of someone who joined; the first one's is the proposal's
    author = models.CharField(max_length=200, blank=True)  # who wrote `reason`, if not `user`
    confirmed = models.BooleanField(default=False)  # they said that they want it, whoever steered their turn

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["proposal", "user"], name="one_request_each")]

    def __str__(self) -> str:
        return str(self.user)


class Steerer(models.Model):
    """Someone whose words a language model had read when it made a request in another's name."""

    request = models.ForeignKey(Requester, models.PROTECT, related_name="steerers")
    user = models.ForeignKey(User, models.PROTECT, related_name="+")
    words = models.CharField(max_length=200)  # what kind, such as "a note"; never the text

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{self.words} by {self.user}"


class Decision(models.Model):
    proposal = models.ForeignKey(Proposal, models.PROTECT, related_name="decisions")
    user = models.ForeignKey(User, models.PROTECT, related_name="+")
    approved = models.BooleanField()
    self_approval = models.BooleanField(default=False)
    rationale = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)
    # One person acted alone. It is on the review list until someone else signs it off.
    break_glass = models.BooleanField(default=False)
    reviewed_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", db_index=False)
    review = models.TextField(blank=True)
    # Why this signature did not count at the proposal's last step. `rules` says whether it counts now.
    not_counted = models.TextField(blank=True)

    class Meta:
        ordering = ["id"]
        # Every page asks for those that are not reviewed, for its banner.
        indexes = [
            models.Index(
                fields=["reviewed_by", "proposal"], condition=Q(break_glass=True), name="by_break_glass"
            )
        ]
        constraints = [
            models.CheckConstraint(name="decision_has_rationale", condition=~Q(rationale="")),
            models.CheckConstraint(name="reviewed_by_another", condition=~Q(reviewed_by=F("user"))),
        ]

    def __str__(self) -> str:
        return f"{'signed' if self.approved else 'refused'} by {self.user}"


class Execution(Job):
    """The one run of a signed step. Once it has begun, it is never queued again."""

    queue = "actions"
    performer = "approvals.execution.perform"
    recoverer = "approvals.execution.give_up"

    proposal = models.ForeignKey(Proposal, models.PROTECT, related_name="executions", db_index=False)
    step = models.PositiveSmallIntegerField(default=1)
    action = models.CharField(max_length=64, default="")
    service = models.ForeignKey(Service, models.PROTECT, null=True, related_name="+", db_index=False)
    before = models.JSONField()  # the target's state when it was queued
    # By step: its `movable` facts, as the step before this left them.
    carried = models.JSONField(default=dict)
    limit_s = models.FloatField()
    status = models.CharField(max_length=10, choices=Status, blank=True)  # blank unless it began
    acted = models.BooleanField(default=False)  # it changed its target, or may have
    outcome = models.TextField(blank=True)
    output = models.TextField(blank=True)
    ended_at = models.DateTimeField(null=True)

    class Meta(Job.Meta):
        indexes = [
            *Job.Meta.indexes,
            models.Index(fields=["service", "action", "id"], name="execution_by_service"),
        ]
        constraints = [models.UniqueConstraint(fields=["proposal", "step"], name="one_execution_a_step")]

    def __str__(self) -> str:
        return f"execution of proposal {self.proposal_id}"

    def time_limit(self) -> float:
        return self.limit_s


class Watch(Job):
    """Looks at a proposal's services before and after its run. Each look is an `effects.judging.Sample`."""

    queue = "agent"
    performer = "approvals.effects.watching.perform"
    recoverer = "approvals.effects.watching.recover"

    proposal = models.OneToOneField(Proposal, models.PROTECT, related_name="watch")
    anomalies = models.JSONField(null=True)  # as last seen before the run; None if they could not be told
    last_alert = models.BigIntegerField(default=0)  # the newest alert's id when it was signed
    before = models.JSONField(null=True)
    after = models.JSONField(default=list)
    ran_until = models.DateTimeField(null=True)
    way_back = models.ForeignKey(Proposal, models.PROTECT, null=True, related_name="+")

    def __str__(self) -> str:
        return f"watch of proposal {self.proposal_id}"


class Freeze(models.Model):
    """While this row exists, nothing is signed or started for its service; with no service, for any."""

    service = models.OneToOneField(Service, models.PROTECT, null=True, related_name="+")
    reason = models.TextField()
    set_by = models.CharField(max_length=150)  # a user name, or the command line
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"Writes to {self.service} are frozen" if self.service else "All writes are frozen"
