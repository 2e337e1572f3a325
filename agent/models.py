import uuid

from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from accounts.actions import system_user
from accounts.models import User
from approvals.models import Proposal
from core.jobs import work
from core.models import Job
from incidents.models import Incident, Service

MAX_KEY = 255


def agent_for(incident: Incident) -> User:
    """The system user who sees what every member of the owning team does; without a team, what everyone does."""
    return system_user(incident.service.owner if incident.service else None)


def topic_of(conversation_id: uuid.UUID) -> str:
    return f"conversation:{conversation_id}"


class Conversation(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    owner = models.ForeignKey(User, models.PROTECT, related_name="+")
    incident = models.ForeignKey(
        Incident, models.PROTECT, null=True, related_name="conversations", db_index=False
    )
    title = models.CharField(max_length=100, blank=True)
    pseudonyms = models.JSONField(default=dict)  # "ip-1" -> the address
    shared = models.BooleanField(default=False)  # with its incident's team: see agent/chat/sharing.py
    exposed = models.ManyToManyField(Service, related_name="exposed_to")  # restricted services it could read
    starts_at = models.DateTimeField(null=True, db_index=True)  # while its automatic investigation waits
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [
            models.Index(fields=["owner", "created_at"], name="conversation_by_owner"),
            models.Index(fields=["created_at"], condition=Q(shared=True), name="conversation_shared"),
            models.Index(fields=["incident", "created_at"], name="conversation_by_incident"),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["incident"], condition=Q(shared=True), name="one_shared_conversation"
            )
        ]

    def __str__(self) -> str:
        return self.title or "New conversation"

    def get_absolute_url(self) -> str:
        return reverse("conversation", args=[self.pk])

    @property
    def topic(self) -> str:
        return topic_of(self.pk)

    @property
    def topics(self) -> list[str]:
        """To announce when a turn begins or ends: an incident's page shows its conversations' findings."""
        return [self.topic, Incident(pk=self.incident_id).topic] if self.incident_id else [self.topic]


class Task(models.Model):
    """What another agent asked for over A2A: some of one conversation's turns. See agent/protocols/a2a/tasks.py."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    user = models.ForeignKey(User, models.PROTECT, related_name="+")
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="+")
    context = models.CharField(max_length=200)  # the client's name for the conversation
    created_at = models.DateTimeField(default=timezone.now)
    canceled_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"task {self.pk}"


class Turn(Job):
    """The agent's work on one message, or on the outcome of one of its proposals."""

    class Ending(models.TextChoices):
        ANSWERED = "answered"
        FAILED = "failed"
        STOPPED = "stopped"

    queue = "agent"
    performer = "agent.runtime.turns.perform"
    recoverer = "agent.chat.turns.recover"
    read_with = ("author", "conversation")

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="turns")
    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    text = models.TextField(blank=True)
    key = models.CharField(max_length=MAX_KEY, blank=True)  # its sender's idempotency key
    resumes = models.OneToOneField("ToolCall", models.CASCADE, null=True, related_name="resumed_by")
    task = models.ForeignKey(Task, models.CASCADE, null=True, related_name="turns")
    zone = models.CharField(max_length=64, default="UTC", db_default="UTC")  # in which its times are read
    built_in = models.BooleanField(default=False)  # it may not use the language model
    compacted = models.BooleanField(default=False)  # its model was shown only part of the conversation
    draft = models.TextField(blank=True)  # the part of an answer that has arrived so far
    ending = models.CharField(max_length=10, choices=Ending, blank=True)
    code = models.CharField(max_length=40, blank=True)
    notice = models.TextField(blank=True)  # why it failed, or why another model took over
    model_calls = models.PositiveIntegerField(default=0)
    input_tokens = models.PositiveBigIntegerField(default=0)
    output_tokens = models.PositiveBigIntegerField(default=0)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta(Job.Meta):
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(
                fields=["conversation"], condition=Q(state=Job.State.RUNNING), name="one_turn_at_a_time"
            ),
            models.UniqueConstraint(
                fields=["conversation", "author", "key"], condition=~Q(key=""), name="one_turn_per_key"
            ),
        ]

    def __str__(self) -> str:
        return f"turn {self.pk}"

    @property
    def topic(self) -> str:
        return topic_of(self.conversation_id)

    @property
    def viewer(self) -> User:
        """Whose view of services applies: in a shared conversation, what all its readers have in common.

        Asked afresh each time, since services change hands.
        """
        if not self.conversation.shared:
            return self.author
        incidents = Incident.objects.select_related("service__owner")
        return agent_for(incidents.get(conversations=self.conversation_id))

    def first_in_line(self) -> "Turn | None":
        """Of this conversation's unfinished turns. Outcomes go before messages, as ADK needs them to."""
        unfinished = Turn.objects.filter(conversation=self.conversation_id).exclude(state=Job.State.DONE)
        unfinished = unfinished.only("started_at", "resumes")
        return min(
            unfinished, key=lambda turn: (not turn.started_at, not turn.resumes_id, turn.pk), default=None
        )

    def is_next(self) -> bool:
        return self.first_in_line() == self


class AutoResolve(Job):
    """All of an incident's alerts have cleared, so resolving it is to be proposed."""

    queue = "agent"
    performer = "agent.auto_resolve.perform"
    recoverer = "agent.auto_resolve.recover"

    incident = models.ForeignKey(Incident, models.PROTECT, related_name="+")

    def __str__(self) -> str:
        return f"auto-resolve {self.pk}"

    def is_next(self) -> bool:
        """One at a time, so that many incidents clearing at once do not hold up people's turns."""
        return not AutoResolve.objects.filter(state=Job.State.RUNNING).exists()


class Refresh(Job):
    """An incident's finding is to be made, or made again."""

    queue = "agent"
    performer = "agent.findings.refreshing.perform"
    recoverer = "agent.findings.refreshing.recover"
    read_with = ("incident__service__owner",)
    AT_ONCE = 2

    incident = models.ForeignKey(Incident, models.PROTECT, related_name="refreshes")
    prompted_by = models.CharField(max_length=200, blank=True)
    looks = models.PositiveSmallIntegerField(default=0)  # how many in a row have ended in a guess
    problem = models.TextField(blank=True)

    def __str__(self) -> str:
        return f"refresh {self.pk}"

    def is_next(self) -> bool:
        running = list(Refresh.objects.filter(state=Job.State.RUNNING).values_list("incident", flat=True))
        return len(running) < self.AT_ONCE and self.incident_id not in running


class Event(models.Model):
    """One of ADK's events, whole. Together they are what the model remembers."""

    turn = models.ForeignKey(Turn, models.CASCADE, related_name="events")
    json = models.TextField()

    def __str__(self) -> str:
        return f"event {self.pk}"


class Answer(models.Model):
    """Something that the agent said."""

    turn = models.ForeignKey(Turn, models.CASCADE, related_name="answers")
    text = models.TextField()
    model = models.CharField(max_length=200)
    warnings = models.JSONField(default=list)
    calls_before = models.PositiveIntegerField(default=0)  # the conversation's calls that it may cite
    # These three are the investigator's alone.
    understood = models.BooleanField(null=True)
    read_as = models.TextField(blank=True, db_default="")
    buttons = models.JSONField(default=list)  # each an `agent.investigator.script.Button`
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"answer {self.pk}"


class ToolCall(Job):
    """One call of a tool, by any caller. A write is never queued: it becomes a proposal."""

    class Status(models.TextChoices):
        RUNNING = "running"
        WAITING = "waiting_approval"
        SUCCEEDED = "succeeded"
        FAILED = "failed"
        REFUSED = "refused"

    queue = "tools"
    performer = "agent.governor.execution.perform"
    recoverer = "agent.governor.calls.recover"
    read_with = ("user", "turn__conversation")

    user = models.ForeignKey(User, models.PROTECT, related_name="+")
    entry_point = models.CharField(max_length=10)  # agent, api, mcp, cli or tool
    turn = models.ForeignKey(Turn, models.CASCADE, null=True, related_name="calls")
    parent = models.ForeignKey("self", models.CASCADE, null=True, related_name="children")
    call_id = models.CharField(max_length=64, blank=True)  # ADK's name for it
    tool = models.CharField(max_length=100)
    arguments = models.JSONField()
    status = models.CharField(max_length=20, choices=Status, default=Status.RUNNING)
    code = models.CharField(max_length=40, blank=True)
    result = models.JSONField(null=True)
    warnings = models.JSONField(default=list)  # phrases in the result that look like instructions
    trace = models.JSONField(default=list)  # step, code and reason; never an argument's value
    proposal = models.ForeignKey(Proposal, models.PROTECT, null=True, related_name="+")
    # The signed operation that made this call while it ran.
    within = models.ForeignKey(Proposal, models.PROTECT, null=True, related_name="+")
    side_effect = models.CharField(max_length=10, blank=True)  # set when the governor allows the call
    timeout_s = models.FloatField(default=0)
    source = models.TextField(blank=True, db_default="")  # see `agent.governor.sources`
    # As the manifest had it at the time. The trifecta rule asks what a conversation has seen.
    untrusted = models.BooleanField(default=False)
    private = models.BooleanField(default=False)
    breaker_round = models.PositiveIntegerField(null=True)
    created_at = models.DateTimeField(default=timezone.now)
    ended_at = models.DateTimeField(null=True)

    class Meta(Job.Meta):
        ordering = ["id"]
        indexes = [
            *Job.Meta.indexes,
            models.Index(fields=["user", "created_at"], name="toolcall_by_user"),
            models.Index(fields=["tool", "created_at"], name="toolcall_by_tool"),
        ]

    def __str__(self) -> str:
        return f"{self.tool} ({self.status})"

    def time_limit(self) -> float:
        return self.timeout_s

    def bulkhead(self) -> str:
        return self.source

    def left_bulkhead(self) -> None:
        """Wakes one waiting call of each source, since any of them may have been waiting for a free process."""
        waiting = ToolCall.objects.filter(state=Job.State.QUEUED, parent=None, due_at__lte=timezone.now())
        for source in waiting.exclude(source="").order_by().values_list("source", flat=True).distinct():
            work.wake_first(waiting.filter(source=source))

    @property
    def error(self) -> str:
        return str(self.result.get("error", "")) if self.code and self.result else ""


class ToolState(models.Model):
    """What all processes share about one tool: its off switch, its pin and its circuit breaker."""

    name = models.CharField(max_length=100, primary_key=True)
    disabled = models.BooleanField(default=False)
    pin = models.CharField(max_length=64, blank=True)
    failures = models.PositiveIntegerField(default=0)
    opened_at = models.DateTimeField(null=True)
    trial = models.BigIntegerField(null=True)  # the one call let through while half open
    # How often the breaker has opened. The result of a call from an earlier round is ignored.
    round = models.PositiveIntegerField(default=0)

    def __str__(self) -> str:
        return self.name

    @property
    def breaker(self) -> str:
        return "half open" if self.trial else "open" if self.opened_at else "closed"
