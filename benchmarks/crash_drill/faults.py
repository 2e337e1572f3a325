"""What the drill does to an installation, and in which order."""

import random
import signal
import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass

from benchmarks.crash_drill.installation import Installation

WAVE_S = 6  # a wave's faults begin within this time, so they overlap
WAVE_SIZES = (4, 12)
OUTAGE_S = (1, 8)
# Now and then a server stays away for longer than a lease lasts.
LONG_OUTAGE_S, LONG_OUTAGES = 20, 0.15
MODEL_FAULTS = ("hang", "429", "break off")

_one_at_a_time = {"postgres": threading.Lock(), "redis": threading.Lock()}


@dataclass(frozen=True)
class Fault:
    target: str
    kind: str
    at_s: float  # into its wave
    lasts_s: float = 0  # for a server's outage

    def __str__(self) -> str:
        return f"{self.target.partition('-')[0]}: {self.kind}"


def _menu(programs: Iterable[str], *, servers: bool) -> list[tuple[str, tuple[str, ...]]]:
    """A wave strikes each of these once at most, in one of its ways."""
    pooled = ("tools", "actions")
    menu: list[tuple[str, tuple[str, ...]]] = [
        (name, ("kill", "kill pool") if name.startswith(pooled) else ("kill",)) for name in programs
    ]
    menu += [("model", (kind,)) for kind in MODEL_FAULTS]
    if servers:
        menu += [("redis", ("flush",)), ("redis", ("stop", "freeze")), ("postgres", ("restart", "crash"))]
    return menu


def plan(programs: Iterable[str], *, servers: bool, seed: int, count: int) -> list[list[Fault]]:
    """The same waves for the same seed and set-up. No way to strike is used again until all have been."""
    chance, menu = random.Random(seed), _menu(programs, servers=servers)
    waves: list[list[Fault]] = []
    unused: dict[tuple[str, ...], list[str]] = {}
    while (left := count - sum(map(len, waves))) > 0:
        waves.append([])
        for target, ways in chance.sample(menu, min(chance.randint(*WAVE_SIZES), len(menu), left)):
            unused[ways] = unused.get(ways) or chance.sample(ways, len(ways))
            lasts_s = LONG_OUTAGE_S if chance.random() < LONG_OUTAGES else chance.uniform(*OUTAGE_S)
            waves[-1].append(Fault(target, unused[ways].pop(), chance.uniform(0, WAVE_S), lasts_s))
    return waves


def inflict(site: Installation, fault: Fault) -> None:
    """Returns when the fault is over: at once for a kill, and when the server is back for an outage."""
    time.sleep(fault.at_s)
    if fault.target == "model":
        site.world.model_faults.put(fault.kind)
    elif program := site.programs.get(fault.target):
        if fault.kind == "kill":
            program.kill()
        else:
            while not program.kill_children():
                time.sleep(0.2)
    else:
        _strike_server(site, fault)


def _strike_server(site: Installation, fault: Fault) -> None:
    assert site.servers
    server = site.servers.postgres if fault.target == "postgres" else site.servers.redis
    with _one_at_a_time[fault.target]:
        if fault.kind == "flush":
            site.servers.redis.ask("FLUSHALL")
        elif fault.kind == "freeze":
            server.freeze()
            time.sleep(fault.lasts_s)
            server.thaw()
        else:
            # On SIGQUIT, PostgreSQL ends without a checkpoint, and has to replay its log.
            server.stop(
                {"restart": signal.SIGINT, "crash": signal.SIGQUIT, "stop": signal.SIGKILL}[fault.kind]
            )
            time.sleep(fault.lasts_s)
            server.start()
