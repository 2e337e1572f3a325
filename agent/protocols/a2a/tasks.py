"""A task is some of a conversation's turns. Its state is read from their rows, and stored nowhere else."""

from contextlib import suppress
from datetime import datetime
from enum import StrEnum
from typing import TypedDict
from uuid import UUID

from django.db.models import Case, Exists, OuterRef, Q, QuerySet, Subquery, Value, When
from django.db.models.functions import Coalesce, Greatest
from django.utils import timezone
from django_stubs_ext import WithAnnotations

from accounts.models import User
from agent.chat import queries, turns
from agent.models import Answer, Conversation, Task, ToolCall, Turn
from approvals import proposing
from approvals.models import Proposal, Status
from audit.recording import audited
from core.errors import Conflict, NotFound, Refusal

MAX_MESSAGES = 20  # in one task
MAX_WORKING = 20  # messages of one person's, in all their tasks


class State(StrEnum):
    SUBMITTED = "TASK_STATE_SUBMITTED"
    WORKING = "TASK_STATE_WORKING"
    INPUT_REQUIRED = "TASK_STATE_INPUT_REQUIRED"
    COMPLETED = "TASK_STATE_COMPLETED"
    FAILED = "TASK_STATE_FAILED"
    CANCELED = "TASK_STATE_CANCELED"


BUSY = (State.SUBMITTED, State.WORKING)
OPEN = (*BUSY, State.INPUT_REQUIRED)


class Progress(TypedDict):
    state: str
    changed_at: datetime


TaskWithProgress = WithAnnotations[Task, Progress]


def _latest(rows: QuerySet[Turn] | QuerySet[Answer] | QuerySet[ToolCall], column: str) -> Subquery:
    return Subquery(rows.order_by("-pk").values(column)[:1])


def for_user(user: User) -> QuerySet[TaskWithProgress]:
    """In one statement, so that nothing is missed as a call becomes a turn."""
    its_turns = Turn.objects.filter(task=OuterRef("pk"))
    proposed = ToolCall.objects.filter(turn__task=OuterRef("pk"), proposal__isnull=False)
    waiting = proposed.filter(status=ToolCall.Status.WAITING)
    first_that_holds = [
        (Q(canceled_at__isnull=False), State.CANCELED),
        (~Exists(its_turns.exclude(state=Turn.State.QUEUED, attempts=0)), State.SUBMITTED),
        (Exists(its_turns.exclude(state=Turn.State.DONE)), State.WORKING),
        (Exists(waiting.filter(proposal__status=Status.PENDING)), State.INPUT_REQUIRED),
        (Exists(waiting), State.WORKING),
        (Q(ending=Turn.Ending.STOPPED), State.CANCELED),
        (Q(ending=Turn.Ending.FAILED) | Q(outcome__in=[Status.FAILED, Status.UNKNOWN]), State.FAILED),
    ]
    moments = [
        "canceled_at",
        _latest(its_turns, "created_at"),
        _latest(its_turns, "started_at"),
        _latest(proposed, "created_at"),
        _latest(Answer.objects.filter(turn__task=OuterRef("pk")), "created_at"),
    ]
    return (
        Task.objects.filter(user=user, conversation__in=queries.conversations(user))
        .alias(ending=_latest(its_turns, "ending"), outcome=_latest(proposed, "code"))
        .annotate(
            state=Case(
                *(When(holds, Value(state.value)) for holds, state in first_that_holds),
                default=Value(State.COMPLETED.value),
            ),
            changed_at=Greatest(*(Coalesce(moment, "created_at") for moment in moments)),
        )
    )


def find(user: User, id_: str | UUID) -> TaskWithProgress:
    with suppress(ValueError, Task.DoesNotExist):
        return for_user(user).get(pk=UUID(str(id_)))
    raise NotFound("There is no such task.")


def proposals(task: Task) -> QuerySet[Proposal]:
    made = ToolCall.objects.filter(turn__task=task).values("proposal")
    return Proposal.objects.filter(pk__in=made).order_by("pk")


def _conversation(user: User, context: str) -> Conversation:
    """A context is a conversation's id, or a name that the client chose for one."""
    if earlier := for_user(user).filter(context=context).first():
        return earlier.conversation
    with suppress(ValueError, NotFound):
        return queries.conversation(user, UUID(context))
    return turns.start_conversation(user=user)


def _to_continue(user: User, task_id: str, context: str) -> Task:
    task = find(user, task_id)
    if context not in ("", task.context):
        raise Refusal("invalid", "That task belongs to another context.")
    if task.state not in OPEN:
        raise Conflict("ended", "That task has ended. To carry on, send its contextId without a taskId.")
    if task.turns.filter(resumes=None).count() >= MAX_MESSAGES:
        raise Conflict("busy", f"A task takes {MAX_MESSAGES} messages. Start another in the same context.")
    return task


def send(user: User, *, message_id: str, text: str, task_id: str, context: str) -> UUID:
    """Starts a task or adds to one, and returns its id. A message that is sent again changes nothing."""
    with audited():
        theirs = Turn.objects.filter(task__user=user, resumes=None)
        if sent := theirs.filter(key=message_id).first():
            if sent.text != turns.clean_message(text):
                raise Refusal("invalid", "This messageId was already used, for another text.")
            assert sent.task_id
            return sent.task_id
        if theirs.exclude(state=Turn.State.DONE).count() >= MAX_WORKING:
            raise Conflict("busy", f"{MAX_WORKING} of your messages are unanswered. Wait, or cancel a task.")
        if task_id:
            task = _to_continue(user, task_id, context)
        else:
            conversation = _conversation(user, context)
            context = context or str(conversation.pk)
            task = Task.objects.create(user=user, conversation=conversation, context=context)
        turn = turns.send(task.conversation, user=user, text=text, key=message_id)
        Turn.objects.filter(pk=turn.pk).update(task=task)
    return task.pk


def cancel(user: User, id_: str) -> None:
    """Stops its turns, and takes back this person's part in its pending proposals."""
    with audited():
        task = find(user, id_)
        if task.state not in OPEN:
            raise Conflict("not_cancelable", "That task has already ended.")
        if proposals(task).filter(status__in=[Status.APPROVED, Status.RUNNING]).exists():
            raise Conflict("not_cancelable", "Its proposal is signed, and what is signed runs.")
        Task.objects.filter(pk=task.pk).update(canceled_at=timezone.now())
        turns.stop(task.conversation, user=user, task=task)
        task.turns.exclude(state=Turn.State.DONE).update(built_in=True)
        wanted = proposals(task).filter(
            status=Status.PENDING, requesters__user=user, requesters__withdrawn=False
        )
        for pk in set(wanted.values_list("pk", flat=True)):
            proposing.withdraw(pk, user=user)
