"""One turn, from its HTTP request to its last event; and what it sends to the model first."""

import asyncio
import json
from collections.abc import Iterator
from statistics import median

import httpx

from benchmarks.bare_adk import BareAdk
from benchmarks.chatting import THREE_READS, new_chat
from benchmarks.figures import Figure
from benchmarks.running import EMBEDDED, SETUPS, Running, running
from benchmarks.scripted_model import Call, script

ROUNDS = 25
WARM_UP = 5
SLOW_READ = '''
import time
from seconder.tools import tool

@tool(side_effect="read")
def slow_read(number: int) -> dict:
    """Takes half a second."""
    time.sleep(0.5)
    return {"number": number}
'''


async def _turn(site: Running, cookie: str, text: str, *, on_a_page: bool = False) -> float:
    async with new_chat(site, cookie) as chat:
        await chat.send(text)
        return await (chat.shown() if on_a_page else chat.last_event())


async def _three_reads(site: Running, setup: str) -> list[Figure]:
    bare, text, [cookie] = BareAdk(site.env["AGENT_MODEL_URL"]), script(*THREE_READS), site.sessions(1)
    times = [
        (
            await _turn(site, cookie, text),
            await _turn(site, cookie, text, on_a_page=True),
            median([await bare.turn(text) for _ in range(3)]),
        )
        for _ in range(WARM_UP + ROUNDS)
    ]
    ours, shown, baseline = (1000 * median(column) for column in zip(*times[WARM_UP:], strict=True))
    target = 8 if setup == EMBEDDED else 11
    return [
        Figure(f"A turn with three reads, {setup}", ours, "ms", baseline, "bare ADK", target),
        Figure("The same, until an open page shows it", shown, "ms", baseline, "bare ADK"),
    ]


async def _slow_reads(site: Running, setup: str) -> Figure:
    calls: list[Call] = [("slow_read", {"number": number}) for number in range(3)]
    [cookie] = site.sessions(1)

    async def turn(count: int) -> float:
        async with new_chat(site, cookie) as chat:
            await chat.send(script(calls[:count]))
            return await chat.last_event()

    times = [(await turn(3), await turn(1)) for _ in range(6)]
    three, one = (1000 * median(column) for column in zip(*times[1:], strict=True))
    return Figure(f"Three slow reads together, {setup}", three, "ms", one, "one of them", 1.3)


def _first_request(site: Running) -> Iterator[Figure]:
    """With all built-in tools. Only the message may differ from one conversation to the next."""
    sent = httpx.get(site.env["AGENT_MODEL_URL"], trust_env=False).json()
    ours = [body for body in sent if "restart_service" in body]
    yield Figure(
        "First request to the model", max(len(body.encode()) for body in ours) / 1000, "KB", target=9
    )
    prefixes = {json.dumps([one["tools"], one["messages"][:-1]]) for one in map(json.loads, ours)}
    yield Figure(
        f"Its tools and instruction, over {len(ours)} conversations", len(prefixes), "version", target=1
    )


def measure() -> Iterator[Figure]:
    for setup in SETUPS:
        with running(setup) as site:
            yield from asyncio.run(_three_reads(site, setup))
            if setup == EMBEDDED:
                yield from _first_request(site)
        with running(setup, {"slow.py": SLOW_READ}) as site:
            yield asyncio.run(_slow_reads(site, setup))
