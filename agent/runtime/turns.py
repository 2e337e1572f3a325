"""Runs one turn."""

import asyncio
import logging
import time
from typing import Any

from django.conf import settings
from google.adk.agents import LlmAgent
from google.adk.agents.run_config import RunConfig
from google.adk.events import Event
from google.adk.runners import Runner
from google.genai import types

from accounts.models import Role
from agent import model_choice, prompt
from agent.chat import commands, sharing, turns
from agent.models import Turn
from agent.runtime import loop
from agent.runtime.boundary import Boundary
from agent.runtime.fallback_model import FallbackModel
from agent.runtime.loop import in_database
from agent.runtime.pseudonyms import Pseudonyms
from agent.runtime.sessions import CONFIRMATION, ConversationSessions
from agent.runtime.store import TurnLost, TurnStore
from agent.runtime.tools import Gateway
from core import pubsub
from core.errors import Refusal
from core.outages import OUTAGE

logger = logging.getLogger(__name__)

# Stored events carry this name. Under another, ADK would silently drop every pending confirmation.
AGENT_NAME = "seconder"
POLL_EVERY_S = 3
TAKEOVER_S = 60  # for the investigator, after a language model has used up the turn's time


def perform(turn: Turn) -> None:
    try:
        _run(turn)
    except TurnLost:
        return
    except Refusal as refusal:
        turns.finish(turn, Turn.Ending.FAILED, code=refusal.code, notice=refusal.detail)
    except OUTAGE:
        raise  # no fault of the turn's, so it carries on when the database is back
    except Exception:
        logger.exception("Turn %s failed", turn.pk)
        notice = "The agent failed unexpectedly. The worker's log has the details."
        turns.finish(turn, Turn.Ending.FAILED, code="agent_failed", notice=notice)
    else:
        turns.finish(turn, Turn.Ending.ANSWERED)


def _opening(turn: Turn, history: list[Event], last: Event | None) -> dict[str, Any] | None:
    """What to start ADK with; None when there is nothing left for it to do."""
    if last:  # an earlier attempt got this far
        finished = last.author != "user" and last.is_final_response()
        return None if finished else {"invocation_id": last.invocation_id}
    if turn.resumes is None:
        parts = [types.Part(text=turn.text)]
        if turn.conversation.incident and not history:
            parts.insert(0, types.Part(text=f"(This conversation is about {turn.conversation.incident.id}.)"))
        return {"new_message": types.Content(role="user", parts=parts)}
    for request in (call for event in history for call in event.get_function_calls()):
        if (
            request.name == CONFIRMATION
            and (request.args or {})["originalFunctionCall"]["id"] == turn.resumes.call_id
        ):
            # The ending itself is read from our own record of the call, whatever it was.
            response = types.FunctionResponse(id=request.id, name=CONFIRMATION, response={"confirmed": True})
            return {"new_message": types.Content(role="user", parts=[types.Part(function_response=response)])}
    return None  # the turn that proposed ended before ADK heard of it, so the model is not waiting


def _is_a_command(turn: Turn) -> bool:
    """Or the outcome of one. No language model has a part in either."""
    asking = (turn.resumes and turn.resumes.turn) or turn
    return commands.command_in(asking.text) is not None


def _run(turn: Turn) -> None:
    turn.author.require(Role.ENGINEER)
    sharing.note_exposure(turn)
    store = TurnStore(turn)
    history, own_last = store.history()
    if (opening := _opening(turn, history, own_last)) is None:
        return
    sessions = ConversationSessions(store, history)
    llm = FallbackModel(
        store=store,
        is_opening=own_last is None or (own_last.author == "user" and not own_last.get_function_responses()),
        sessions=sessions,
        deadline=time.monotonic() + settings.AGENT_TURN_TIMEOUT_S,
        boundary=Boundary(Pseudonyms(turn.conversation.pseudonyms)),
        choice=None if turn.built_in or _is_a_command(turn) else model_choice.configured(),
    )
    gateway = Gateway(turn, llm)
    agent = LlmAgent(
        name=AGENT_NAME,
        model=llm,
        instruction=lambda _: prompt.INSTRUCTION,  # as a function, so that ADK takes no braces for variables
        tools=gateway.tools(),
        before_tool_callback=gateway.answer,
    )
    runner = Runner(app_name=AGENT_NAME, agent=agent, session_service=sessions)
    limit_s = settings.AGENT_TURN_TIMEOUT_S + (TAKEOVER_S if llm.choice else 0)
    loop.run(_drive(runner, store, opening, limit_s))


async def _drain(runner: Runner, turn: Turn, opening: dict[str, Any]) -> None:
    session = str(turn.conversation_id)
    config = RunConfig(max_llm_calls=settings.AGENT_MAX_MODEL_CALLS + 1)  # ours comes first, with a reason
    # To the very end: a confirmation whose events were left unread cannot be resumed.
    async for _ in runner.run_async(user_id=AGENT_NAME, session_id=session, run_config=config, **opening):
        pass


async def _watch(store: TurnStore) -> None:
    with pubsub.subscribe_async(turns.STOPS, store.turn.pk) as wait:
        while True:
            await wait(POLL_EVERY_S)
            if not await in_database(store.is_held):
                raise TurnLost


async def _drive(runner: Runner, store: TurnStore, opening: dict[str, Any], limit_s: float) -> None:
    """Runs ADK until it is done, the turn is stopped, or its time is up."""
    tasks = [asyncio.create_task(_drain(runner, store.turn, opening)), asyncio.create_task(_watch(store))]
    ended, _ = await asyncio.wait(tasks, timeout=limit_s, return_when=asyncio.FIRST_COMPLETED)
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
    if not ended:
        limit = f"This turn reached its limit of {settings.AGENT_TURN_TIMEOUT_S:g} s (AGENT_TURN_TIMEOUT_S)."
        raise Refusal("timeout", limit)
    for task in ended:
        task.result()
