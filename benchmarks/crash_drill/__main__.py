"""Keeps chats, alerts and approvals going while Seconder's parts fail: python -m benchmarks.crash_drill

It starts an installation of its own, and touches no other. The seed fixes the faults and their times.
Ctrl-C ends the faults on this set-up early, and checks what has been done so far.
"""

import argparse
import os
import shutil
import signal
import sys
import tempfile
from collections import Counter
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from statistics import mean, median
from typing import Any

from benchmarks.crash_drill import drill, faults
from benchmarks.crash_drill.installation import Installation, installed
from benchmarks.servers import Postgres, Redis, ServerError
from benchmarks.setups import Servers

MOVING_WITHIN_S = 30
SETUPS = ("sqlite", "postgres")


def _counts(counted: Mapping[Any, int]) -> str:
    return ", ".join(f"{name} {count}" for name, count in sorted(counted.items()))


def _report(site: Installation, result: drill.Result) -> bool:
    print("Acknowledged:", _counts({name: len(items) for name, items in vars(result.client.ledger).items()}))
    print("Replies by status, 0 for none:", _counts(result.client.statuses))
    print("Restarts that the services counted:", site.world.restarts.total())
    for title, statement in {
        "Operations": "SELECT event, count(*) FROM audit_entry WHERE event LIKE 'action.%' GROUP BY 1",
        "Turns": "SELECT trim(ending || ' ' || code), count(*) FROM agent_turn GROUP BY 1",
        "Turns by attempts": "SELECT attempts, count(*) FROM agent_turn GROUP BY 1",
    }.items():
        print(f"{title}:", _counts(dict(site.sql(statement))))
    times = result.recoveries_s
    print(
        f"Work moved again in {median(times):.1f} s (median of {len(times)} waves), at worst {max(times):.1f} s"
    )
    slow = [f"Wave {n} took {took:.1f} s." for n, took in enumerate(times, 1) if took > MOVING_WITHIN_S]
    broken = result.broken | {f"Work moving again within {MOVING_WITHIN_S} s": slow}
    for promise, problems in broken.items():
        print(f"{'FAIL' if problems else 'ok':<4}  {promise}", *problems, sep="\n        ")
    return not any(broken.values())


def _drill(setup: str, seed: int, count: int) -> bool:
    folder, loads = Path(tempfile.mkdtemp(prefix="seconder-drill-")), []
    print(f"{setup}: {count} faults, seed {seed}, logs in {folder}", flush=True)

    def show(wave: list[faults.Fault], seconds: float) -> None:
        loads.append(os.getloadavg()[0])
        print(f"{seconds:5.1f} s after", ", ".join(map(str, wave)), flush=True)

    with ExitStack() as stack:
        servers = None
        if setup == "postgres":
            servers = Servers(stack.enter_context(Postgres()), stack.enter_context(Redis()))
        site = stack.enter_context(installed(folder, servers))
        waves = faults.plan(site.programs, servers=bool(servers), seed=seed, count=count)
        result = drill.run(site, waves, seed, show)
        print("Faults:", _counts(Counter(str(fault) for wave in waves[: len(loads)] for fault in wave)))
        print(f"Load average {mean(loads):.1f}, at most {max(loads):.1f}, on {os.cpu_count()} cores")
        passed = _report(site, result)
    if passed:
        shutil.rmtree(folder)
    return passed


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.crash_drill", description=__doc__)
    parser.add_argument("--setup", choices=SETUPS, help="postgres comes with Redis. Default: each in turn.")
    parser.add_argument("--faults", type=int, default=200, help="On each set-up. Default: 200.")
    parser.add_argument("--seed", type=int, default=1, help="Default: 1.")
    given = parser.parse_args()
    if given.faults < 1:
        parser.error("--faults must be 1 or more")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that what it started is stopped
    try:
        passed = [_drill(setup, given.seed, given.faults) for setup in SETUPS if given.setup in (None, setup)]
    except ServerError as error:
        sys.exit(f"Error: {error}")
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
