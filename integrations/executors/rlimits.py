"""Runs a tool's program for a worker: sets its limits, and ends it when the worker is gone.

A killed worker cannot stop its children, and Linux's parent-death signal would reach only the first of them.
This runs as a script, so that it starts quickly, and so imports nothing of ours.
"""

import json
import os
import resource
import signal
import subprocess
import sys
import time
from contextlib import suppress

POLL_S = 0.01
CANNOT_START = 126
SIGNALLED = 128  # plus the signal's number, as shells report it


def _limit(limits: dict[str, int]) -> None:
    for name, wanted in limits.items():
        kind = getattr(resource, name)
        ceiling = resource.getrlimit(kind)[1]
        value = wanted if ceiling == resource.RLIM_INFINITY else min(wanted, ceiling)
        resource.setrlimit(kind, (value, value))


def main(options: str, *argv: str) -> int:
    worker, limits, names = json.loads(options)
    stopping: list[int] = []
    signal.signal(signal.SIGTERM, lambda number, _: stopping.append(number))
    environment = {name: os.environ[name] for name in names if name in os.environ}  # without Python's own
    try:
        child = subprocess.Popen(argv, env=environment, process_group=0, preexec_fn=lambda: _limit(limits))
    except (OSError, subprocess.SubprocessError) as error:
        sys.stderr.write(f"Could not start {argv[0]}: {error}. If it is a script, check its #! line.\n")
        return CANNOT_START
    while child.poll() is None and os.getppid() == worker and not stopping:
        time.sleep(POLL_S)
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL)
    status = child.wait()
    return status if status >= 0 else SIGNALLED - status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
