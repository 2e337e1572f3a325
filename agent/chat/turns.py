"""Queues a turn for a message or a proposal's outcome, and finishes, stops or retries it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from django.db import connection, transaction
from django.utils import timezone

from accounts.models import Role, User
from agent.chat import queries
from agent.governor import calls
from agent.governor.request import step
from agent.models import MAX_KEY, Conversation, Task, ToolCall, Turn
from approvals.models import Proposal, Status
from audit.recording import audited
from core import metrics, pool, pubsub
from core.errors import Conflict, Forbidden, Refusal
from core.jobs import work
from core.text import shorten, storable
from core.web import live
from incidents import queries as incidents
from masking import mask_secrets
from masking.untrusted import find_injections

MAX_MESSAGE = 20_000
MAX_WAITING = 20
MAX_TURNS = 500
MAX_ATTEMPTS = 3
STOPS = "stops"  # a pubsub channel, whose key is a stopped turn's id
LINE_WAIT_S = 5

_line = threading.Lock()


def start_conversation(*, user: User, incident: str = "") -> Conversation:
    user.require(Role.ENGINEER)
    about = incidents.incident(user, incident) if incident else None
    return Conversation.objects.create(owner=user, incident=about)


def clean_message(text: str) -> str:
    text = storable(text).replace("\r\n", "\n").strip()
    if not text:
        raise Refusal("invalid", "Type a message first.")
    if len(text) > MAX_MESSAGE:
        raise Refusal("invalid", f"A message is at most {MAX_MESSAGE:,} characters, not {len(text):,}.")
    return mask_secrets(text)


@contextmanager
def _in_line() -> Iterator[None]:
    """A crowd's messages wait here, so that a signature finds only one of them at the database's lock.

    One that may already hold that lock must not wait, and none waits long for another that is stuck.
    """
    pool.release()
    is_first = not connection.in_atomic_block and _line.acquire(timeout=LINE_WAIT_S)
    try:
        yield
    finally:
        if is_first:
            _line.release()


def send(conversation: Conversation, *, user: User, text: str, key: str = "") -> Turn:
    """With a `key` that this person has used here before, adds nothing, and returns that message's turn."""
    user.require(Role.ENGINEER)
    if len(key) > MAX_KEY or not (key.isascii() and key.isprintable()):
        raise Refusal("invalid", f"An idempotency key is at most {MAX_KEY} printable ASCII characters.")
    turn = Turn(conversation=conversation, author=user, text=clean_message(text), key=key)
    turn.zone = timezone.get_current_timezone_name()
    # Audited for its lock: of several repeats at once, one adds the turn and the others find it.
    with _in_line(), audited():
        earlier = conversation.turns.filter(author=user, key=key).first() if key else None
        if earlier and earlier.text != turn.text:
            raise Conflict(
                "idempotency_key_reused",
                "This idempotency key came with other text before. Use a new key for each message.",
            )
        return earlier or _add(turn)


def _add(turn: Turn) -> Turn:
    conversation = turn.conversation
    states = list(conversation.turns.values_list("state", flat=True))
    if len(states) >= MAX_TURNS:
        raise Conflict("full", f"A conversation holds {MAX_TURNS} turns. Start a new one, under Chat.")
    if len(states) - states.count(Turn.State.DONE) >= MAX_WAITING:
        raise Conflict(
            "busy", f"{MAX_WAITING} messages are already waiting here. Wait for them, or stop them."
        )
    if not conversation.title:
        conversation.title = shorten(" ".join(turn.text.split()), 100)
        conversation.save(update_fields=["title"])
    # Cancels the automatic investigation, which would act on this person's words in the agent's name.
    if conversation.starts_at:
        Conversation.objects.filter(pk=conversation.pk).update(starts_at=None)
    work.enqueue(turn)
    live.announce(*conversation.topics)
    return turn


def _wrap_up(turn: Turn) -> None:
    live.announce(*turn.conversation.topics)
    for call in turn.calls.filter(status=ToolCall.Status.RUNNING):
        calls.cancel(call)
    if following := turn.first_in_line():
        work.wake(following)


def finish(turn: Turn, ending: Turn.Ending, **fields: Any) -> None:
    # Not in one transaction: ending a call may take the audit lock, which must never be asked for with a row locked.
    if work.finish(turn, ending=ending, **fields):
        metrics.TURNS.add(ending)
        _wrap_up(turn)


def recover(turn: Turn) -> None:
    """Its worker is gone. Another carries on from the last stored event, unless that keeps happening."""
    if turn.attempts % MAX_ATTEMPTS:
        work.requeue(turn, draft="")
        _wrap_up(turn)
    else:
        notice = "The agent's worker stopped each time it tried this. Its log has the details."
        finish(turn, Turn.Ending.FAILED, code="worker_lost", notice=notice)


def stop(conversation: Conversation, *, user: User, task: Task | None = None) -> None:
    """Takes effect at once: a stopped turn's worker can write nothing more. Proposals stay as they are."""
    user.require(Role.ENGINEER)
    # An outcome that is still waiting is left to reach the model, which would otherwise think it pending.
    stoppable = queries.unfinished(conversation).exclude(resumes__isnull=False, state=Turn.State.QUEUED)
    stoppable = stoppable.filter(task=task) if task else stoppable
    with audited():
        if Conversation.objects.filter(pk=conversation.pk).exclude(starts_at=None).update(starts_at=None):
            conversation.starts_at = None
            live.announce(*conversation.topics)
        stopped = list(stoppable)
        stoppable.update(state=Turn.State.DONE, ending=Turn.Ending.STOPPED)
        for turn in stopped:
            metrics.TURNS.add(Turn.Ending.STOPPED)
            transaction.on_commit(partial(pubsub.publish, STOPS, turn.pk))
            _wrap_up(turn)


def may_retry(turn: Turn, user: User) -> bool:
    """Not another person's message: what it asks for would be proposed in this one's name, and they could sign it."""
    return turn.author.is_system or turn.author == user


def retry(conversation: Conversation, *, user: User) -> None:
    """Carries on with the last turn, from where it failed or was stopped."""
    user.require(Role.ENGINEER)
    with audited():
        turn = conversation.turns.last()
        if turn is None or turn.ending not in (Turn.Ending.FAILED, Turn.Ending.STOPPED):
            raise Conflict("nothing_to_retry", "The last turn neither failed nor was stopped.")
        if not may_retry(turn, user):
            raise Forbidden("forbidden", f"That message is {turn.author}'s to retry. Send one of your own.")
        turn.ending = turn.code = turn.notice = turn.draft = ""
        turn.author, turn.built_in = user, False
        turn.model_calls = turn.input_tokens = turn.output_tokens = 0
        work.enqueue(turn)
        live.announce(*conversation.topics)


def on_proposal(proposal: Proposal, **signal: Any) -> None:
    """In the proposal's own transaction: stores its outcome on each call that waits for it, and resumes the turn."""
    for call in ToolCall.objects.filter(proposal=proposal).select_related("turn"):
        assert call.turn
        calls.announce(call)
        if proposal.effect and call.result and call.status != ToolCall.Status.WAITING:
            call.result |= {"effect": proposal.effect, "effect_detail": proposal.effect_detail}
            call.save(update_fields=["result"])
        if proposal.is_under_way or call.status != ToolCall.Status.WAITING:
            continue
        worked = proposal.status == Status.SUCCEEDED
        call.status = ToolCall.Status.SUCCEEDED if worked else ToolCall.Status.FAILED
        call.code = "" if worked else proposal.status
        call.result = {
            "proposal": proposal.pk,
            "status": proposal.status,
            "outcome": proposal.outcome,
            "output": proposal.output,
            "decisions": [f"{one}: {one.rationale}" for one in proposal.decisions.select_related("user")],
        }
        call.warnings = find_injections(proposal.output)
        call.untrusted = call.private = bool(proposal.output)
        call.trace.append(step("execution", call.code or "ok"))
        call.ended_at = timezone.now()
        call.save()
        turn = Turn(conversation_id=call.turn.conversation_id, author=call.user, resumes=call)
        turn.task = call.turn.task
        # In an automatic conversation, a model could answer each expiry with another proposal, for ever.
        turn.built_in = call.user.is_system or bool(turn.task and turn.task.canceled_at)
        work.enqueue(turn)
