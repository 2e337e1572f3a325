"""Runs the speed and memory benchmarks: make bench, or python -m benchmarks [NAME...]

Each drives the real product on throwaway data, and measures its baseline in the same run.
Exits 1 when a target is missed. docs/performance.md has the methods and the current figures.
"""

import argparse
import os
import platform
import sys
import time
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path

# Modules of this package, each with `measure() -> Iterator[Figure]`.
BENCHMARKS = (
    "turn",
    "crowd",
    "footprint",
    "soak",
    "model_input",
    "alert_storm",
    "log_search",
    "diagnosis",
    "lists",
    "report",
    "audit_log",
)


def _stolen_s() -> float:
    """Processor time that a virtual machine asked for and did not get. It spoils the figures that load every core."""
    return int(Path("/proc/stat").read_text().split()[8]) / os.sysconf("SC_CLK_TCK")


def _report(name: str) -> None:
    missed = False
    for figure in import_module(f"benchmarks.{name}").measure():
        print(figure, flush=True)
        missed |= figure.missed
    sys.exit(missed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"Default: all of {', '.join(BENCHMARKS)}.")
    names = parser.parse_args().names or BENCHMARKS
    if unknown := [name for name in names if name not in BENCHMARKS]:
        parser.error(f"there is no benchmark {unknown[0]!r}. There are: {', '.join(BENCHMARKS)}")
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    failed = []
    for name in names:
        print(f"\n{name} (load {os.getloadavg()[0]:.1f})", flush=True)
        started, stolen = time.monotonic(), _stolen_s()
        # A process each, so that none sees another's settings, caches or memory.
        process = get_context("fork").Process(target=_report, args=[name])
        process.start()
        process.join()
        took = time.monotonic() - started
        print(
            f"      took {took:.0f} s; the host kept {(_stolen_s() - stolen) / took:.0%} of a core for others"
        )
        failed += [name] if process.exitcode else []
    sys.exit(f"\nMissed a target, or failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
