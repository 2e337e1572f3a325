"""Many conversations at once, and signing in the middle of those and a storm of alerts."""

import asyncio
import itertools
import time
from collections.abc import Iterator
from contextlib import AsyncExitStack

import httpx

from benchmarks.alert_storm import storm
from benchmarks.chatting import THREE_READS, api, new_chat
from benchmarks.figures import Figure, p95
from benchmarks.running import SERVICES, SETUPS, Running, running
from benchmarks.scripted_model import script

CROWD = 50
ROUNDS = 4
SIGN_EVERY_S = 0.5
TEXT = script(*THREE_READS, pause_s=1)


async def _converse(
    site: Running, cookie: str, count: int, *, on_pages: bool = False, sent: asyncio.Event | None = None
) -> list[float]:
    async with AsyncExitStack() as stack:
        chats = [await stack.enter_async_context(new_chat(site, cookie)) for _ in range(count)]
        if sent:
            sent.set()
        await asyncio.gather(*(chat.send(TEXT) for chat in chats))
        return await asyncio.gather(*(chat.shown() if on_pages else chat.last_event() for chat in chats))


class Signer:
    """Signs proposals to resolve incidents, which were made beforehand."""

    def __init__(self, site: Running) -> None:
        self.site = site
        self._numbers = itertools.count(1)

    async def propose(self, count: int) -> list[dict[str, str]]:
        rows = [f"INC-{100_000 + next(self._numbers)}" for _ in range(count)]
        table = "".join(f"{id_},{SERVICES[-1]},Slow,SEV3,open,2025-03-31T14:00:00Z\n" for id_ in rows)
        (self.site.folder / "incidents.csv").write_text(
            f"id,service,title,severity,status,opened_at\n{table}"
        )
        self.site.shell(
            "from django.core.management import call_command as c; c('load', 'incidents', 'incidents.csv')"
        )
        wishes = [{"action": "resolve_incident", "arguments": {"incident_id": id_}} for id_ in rows]
        async with api(self.site, "erin") as erin:
            made = [
                await erin.post("/api/v1/proposals/", json=wish | {"reason": "It is over."})
                for wish in wishes
            ]
        return [reply.raise_for_status().json() for reply in made]

    async def sign(self, ada: httpx.AsyncClient, proposal: dict[str, str]) -> float:
        decision = {"rationale": "I have looked at it.", "digest": proposal["digest"]}
        started = time.perf_counter()
        (await ada.post(f"/api/v1/proposals/{proposal['id']}/approve/", json=decision)).raise_for_status()
        return time.perf_counter() - started

    async def sign_all(self, proposals: list[dict[str, str]]) -> list[float]:
        """On a timetable, so that a slow one does not push the rest into quieter times."""

        async def at(delay_s: float, proposal: dict[str, str]) -> float:
            await asyncio.sleep(delay_s)
            return await self.sign(ada, proposal)

        async with api(self.site, "ada") as ada:
            return await asyncio.gather(*(at(n * SIGN_EVERY_S, one) for n, one in enumerate(proposals)))


async def _signing(site: Running, cookie: str, setup: str) -> Figure:
    signer, each = Signer(site), 12  # which is about as long as the crowd stays
    proposals = await signer.propose(2 * ROUNDS * each)
    idle, busy = [], []
    for run in range(ROUNDS):
        idle += await signer.sign_all([proposals.pop() for _ in range(each)])
        body, sent = storm(f"run{run}", 1), asyncio.Event()
        crowd = asyncio.create_task(_converse(site, cookie, CROWD, sent=sent))
        await sent.wait()
        async with api(site, "monitor") as monitor:
            stormed = asyncio.create_task(monitor.post("/api/v1/alerts/alertmanager/", content=body))
            busy += await signer.sign_all([proposals.pop() for _ in range(each)])
            (await stormed).raise_for_status()
        await crowd
    work = f"Signing during those and a storm, {setup}, p95 ({1000 * p95(idle):.0f} ms when idle)"
    return Figure(work, 1000 * p95(busy), "ms", target=1000)


async def _measure(site: Running, setup: str) -> list[Figure]:
    [cookie] = site.sessions(1)
    await _converse(site, cookie, 8, on_pages=True)  # so that every worker has loaded what it needs
    [alone] = await _converse(site, cookie, 1)
    together = [took for _ in range(2) for took in await _converse(site, cookie, CROWD)]
    shown = await _converse(site, cookie, CROWD, on_pages=True)
    return [
        Figure(f"{CROWD} conversations at once, {setup}, p95", p95(together), "s", alone, "one alone", 4),
        Figure("The same, until open pages show them", p95(shown), "s", alone, "one alone"),
        await _signing(site, cookie, setup),
        Figure(
            "Ten times the conversations, with no error, p95",
            p95(await _converse(site, cookie, 10 * CROWD)),
            "s",
            p95(together),
            f"{CROWD} of them",
        ),
    ]


def measure() -> Iterator[Figure]:
    for setup in SETUPS:
        with running(setup) as site:
            yield from asyncio.run(_measure(site, setup))
