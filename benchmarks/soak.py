"""Whether any process of `seconder up` keeps growing under steady use. Linux only.

For a shorter run: python -m benchmarks.soak --requests 2000 --turns 50
"""

import argparse
import asyncio
import sys
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

from benchmarks.chatting import THREE_READS, client, new_chat
from benchmarks.figures import Figure
from benchmarks.footprint import family_of
from benchmarks.running import EMBEDDED, Running, running
from benchmarks.scripted_model import script

REQUESTS, TURNS = 20_000, 500
WARM_UP_SHARE = 5  # a fifth as much again comes first
AT_ONCE = 4
WITHIN_S = 1800
# Who asks, for what, and the status that must come back. None is a signed-in browser.
MIX = [
    (None, "/healthz", 200),
    (None, "/readyz", 200),
    (None, "/", 200),
    (None, "/incidents/", 200),
    (None, "/static/seconder.css", 200),
    (None, "/no-such-page/", 404),
    ("erin", "/api/v1/services/", 200),
    ("erin", "/api/v1/incidents/", 200),
    ("ada", "/api/v1/proposals/", 200),
    ("monitor", "/api/v1/alerts/generic/", 200),
]
ALERT = {"id": "soak", "title": "Disk almost full", "service": "service-1", "severity": "info"}


async def _request(site: Running, cookie: str, count: int) -> None:
    async with client(site) as http:
        for person, path, status in islice(cycle(MIX), count):
            headers = {"Authorization": f"Bearer {site.tokens[person]}"} if person else {"Cookie": cookie}
            body = ALERT if person == "monitor" else None
            answer = await http.request("POST" if body else "GET", path, json=body, headers=headers)
            if answer.status_code != status:
                raise RuntimeError(f"{path} answered {answer.status_code}: {answer.text[:200]}")


async def _converse(site: Running, cookie: str, count: int) -> None:
    for _ in range(count):
        async with new_chat(site, cookie) as chat:
            await chat.send(script(*THREE_READS))
            await chat.shown()


async def _use(site: Running, cookie: str, requests: int, turns: int) -> None:
    async with asyncio.timeout(WITHIN_S), asyncio.TaskGroup() as tasks:
        for worker in range(AT_ONCE):
            tasks.create_task(_request(site, cookie, len(range(worker, requests, AT_ONCE))))
            tasks.create_task(_converse(site, cookie, len(range(worker, turns, AT_ONCE))))


def _resident_mb(process: Path) -> float:
    [line] = (line for line in (process / "status").read_text().splitlines() if line.startswith("VmRSS:"))
    return int(line.split()[1]) * 1024 / 1e6


def measure(requests: int = REQUESTS, turns: int = TURNS) -> Iterator[Figure]:
    with running(EMBEDDED) as site:
        [cookie] = site.sessions(1)
        asyncio.run(_use(site, cookie, requests // WARM_UP_SHARE, turns // WARM_UP_SHARE))
        warm = {process: _resident_mb(process) for process in family_of(site.process.pid)}
        asyncio.run(_use(site, cookie, requests, turns))
        if set(family_of(site.process.pid)) != set(warm):
            raise RuntimeError("A process was replaced, which would hide its growth.")
        for process, before in warm.items():
            name = (process / "cmdline").read_text().replace("\0", " ").rpartition("seconder ")[2].strip()
            work = f"{name} ({process.name}), after {requests:,} requests and {turns} turns"
            yield Figure(work, _resident_mb(process), "MB", before, "its warm size", 1.1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--requests", type=int, default=REQUESTS)
    parser.add_argument("--turns", type=int, default=TURNS)
    figures = list(measure(**vars(parser.parse_args())))
    print(*figures, sep="\n")
    sys.exit(any(figure.missed for figure in figures))
