"""How long `seconder up` takes to be ready, and what it uses while nothing happens. Linux only."""

import asyncio
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.chatting import THREE_READS, Stream, attribute, client, new_chat
from benchmarks.figures import Figure, seconds
from benchmarks.running import EMBEDDED, Running, running
from benchmarks.scripted_model import script

STARTS = 3
STREAMS = 500
IDLE_S = 60  # so that it holds one round of everything that a stream or a task does each minute
IMPORTS = "import django.core.asgi, django.db.models, google.adk.agents.llm_agent, google.adk.runners"


def family_of(pid: int) -> list[Path]:
    folder = Path(f"/proc/{pid}")
    children = [int(child) for task in folder.glob("task/*/children") for child in task.read_text().split()]
    return [folder, *(one for child in children for one in family_of(child))]


def _processor_s(family: list[Path]) -> float:
    fields = ((one / "stat").read_text().rpartition(")")[2].split() for one in family)
    return sum(int(ticks) for row in fields for ticks in row[11:15]) / os.sysconf("SC_CLK_TCK")


def _pss_mb(family: list[Path]) -> float:
    lines = (line for one in family for line in (one / "smaps_rollup").read_text().splitlines())
    return sum(int(line.split()[1]) for line in lines if line.startswith("Pss:")) * 1024 / 1e6


def _start_up(site: Running) -> Figure:
    times = []
    for _ in range(STARTS):
        site.stop()
        imports = seconds(lambda: subprocess.run([sys.executable, "-c", IMPORTS], env=site.env, check=True))
        times.append((seconds(site.start), imports))
    ours, baseline = map(median, zip(*times, strict=True))
    return Figure("seconder up to ready", ours, "s", baseline, "importing Django and ADK", 4)


async def _idle(site: Running) -> list[Figure]:
    """After some turns, so that the workers have loaded what they need. Each stream has a sign-in of its own."""
    cookies = site.sessions(10 * STREAMS)
    for _ in range(8):
        async with new_chat(site, cookies[0]) as chat:
            await chat.send(script(*THREE_READS))
            await chat.shown()
    async with client(site, Cookie=cookies[0]) as pages:
        path = attribute((await pages.get("/")).text, "data-live")
    streams: list[Stream] = []
    family, used = family_of(site.process.pid), []
    for count in (STREAMS, 10 * STREAMS):
        for cookie in cookies[len(streams) : count]:
            streams.append(Stream())
            await streams[-1].open(site, path, cookie)
        before = _processor_s(family)
        await asyncio.sleep(IDLE_S)
        used.append((100 * (_processor_s(family) - before) / IDLE_S, _pss_mb(family)))
    if any(stream.listening.done() for stream in streams):
        raise RuntimeError("A stream ended.")
    for stream in streams:
        stream.close()
    (share, memory), (share_10, memory_10) = used
    return [
        Figure(f"Idle with {STREAMS} streams, processor", share, "% of a core", target=5),
        Figure(f"Idle with {STREAMS} streams, PSS of {len(family)} processes", memory, "MB", target=600),
        Figure("Ten times the streams, processor", share_10, "% of a core", share, "that", 10),
        Figure("Ten times the streams, PSS", memory_10, "MB", memory, "that", 10),
    ]


def measure() -> Iterator[Figure]:
    with running(EMBEDDED) as site:
        yield _start_up(site)
        yield from asyncio.run(_idle(site))
