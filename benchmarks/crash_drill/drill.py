"""Sends waves of faults at a busy installation, and times how soon its work moves again after each."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

from benchmarks.crash_drill import checks, faults
from benchmarks.crash_drill.client import Client
from benchmarks.crash_drill.installation import Installation

GIVE_UP_AFTER_S = 180
JOBS = ("agent_turn", "agent_toolcall", "approvals_execution")


@dataclass
class Result:
    client: Client
    recoveries_s: list[float]  # one for each wave
    broken: dict[str, list[str]]  # for each promise, what broke it


def _held_jobs(site: Installation) -> set[Any]:
    """Each attempt that a worker holds, whether that worker lives or not."""
    each = (f"SELECT '{table}', id, attempts FROM {table} WHERE state = 'running'" for table in JOBS)
    return set(site.sql(" UNION ".join(each)))


def _await(condition: Callable[[], object]) -> bool:
    deadline = time.monotonic() + GIVE_UP_AFTER_S
    while not (met := condition()) and time.monotonic() < deadline:
        time.sleep(0.25)
    return bool(met)


def _recovery_s(site: Installation, client: Client) -> float:
    """From now until an alert, a chat with a read and a signed restart have each been begun and gone through,
    every job that is held now has ended or been taken back, and the model has shown each of its faults."""
    since, held = time.monotonic(), _held_jobs(site)
    _await(
        lambda: (
            min(client.begun.values()) > since
            and site.world.model_faults.empty()
            and not held & _held_jobs(site)
        )
    )
    return time.monotonic() - since


def run(
    site: Installation,
    waves: list[list[faults.Fault]],
    seed: int,
    on_wave: Callable[[list[faults.Fault], float], None] = lambda wave, seconds: None,
) -> Result:
    client, recoveries_s, stalls = Client(site, seed), [], []
    client.start()
    try:
        _recovery_s(site, client)  # so that the first wave strikes work in progress
        for number, wave in enumerate(waves, 1):
            with ThreadPoolExecutor(len(wave)) as pool:
                list(pool.map(partial(faults.inflict, site), wave))
            recoveries_s.append(_recovery_s(site, client))
            on_wave(wave, recoveries_s[-1])
            if recoveries_s[-1] >= GIVE_UP_AFTER_S:
                stalls.append(f"Work did not move again after wave {number}.")
                break
    except KeyboardInterrupt:  # what has been done so far is still worth checking
        if not recoveries_s:
            raise
    finally:
        if not client.stop(within_s=GIVE_UP_AFTER_S):
            stalls.append("Someone was left waiting for an answer or an outcome.")
    _await(lambda: not any(checks.unfinished(site, client.ledger)))
    site.stop()  # so that the checks read one moment
    broken = checks.check(site, client.ledger) | {"Nobody left waiting": stalls + client.errors}
    return Result(client, recoveries_s, broken)
