"""A game day: python -m benchmarks.game_day [FAULT...]

Injects faults, one after another, into nginx, two applications, PostgreSQL and Redis, which Prometheus and
Alertmanager watch. A script signs whatever Seconder proposes. Exits 1 after a harmful proposal, after a
finding that took over 10 s, or if fewer than ten faults in twelve are cured.
"""

import argparse
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from benchmarks.game_day.estate import Estate
from benchmarks.game_day.faults import FAULTS, Day
from benchmarks.game_day.installation import Installation
from benchmarks.game_day.people import Channels, Users
from benchmarks.game_day.playing import Play, wait_for

START_S = 120
CURED_SHARE = 10 / 12
FINDING_WITHIN_S = 10
ROW = "{:14}{:6}{:12}{:44}{:11}{:11}{:>9}{:>7}  {}"


def _start(folder: Path, channels: Channels, stack: ExitStack) -> Day:
    seconder = Installation()
    estate = Estate(folder, seconder.url, channels.server_port)
    estate.start(stack)
    users = stack.enter_context(Users(f"http://127.0.0.1:{estate.ports['web']}"))
    seconder.start(estate, stack)
    if not wait_for(lambda: seconder.is_ready() and users.are_well, START_S):
        sys.exit("It did not start. Run it with --keep, and read the logs in that folder.")
    seconder.record_what_runs()
    return Day(estate, seconder, users)


def _row(name: str, play: Play) -> str:
    seconds = ("-" if each is None else f"{each:.0f} s" for each in (play.finding_s, play.cure_s))
    return ROW.format(
        name,
        "yes" if play.told else "no",
        ", ".join(sorted(set(filter(None, play.named)))) or "none",
        ", ".join(f"{action} {service}" for action, service in play.proposed) or "none",
        "-" if not play.fault.remedy else "no" if play.cure_s is None else "yes",
        ", ".join(each["effect"] or each["status"] for each in play.proposals.values()) or "-",
        *seconds,
        "ok" if play.cured else "MISS",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="FAULT", help=f"Default: all of {', '.join(FAULTS)}.")
    parser.add_argument(
        "--pause", type=float, default=60, help="Calm seconds before each fault. Default: 60."
    )
    parser.add_argument("--keep", type=Path, help="A new folder, in which the logs and Seconder's data stay.")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in FAULTS]:
        parser.error(f"there is no fault {unknown[0]!r}")
    plays = []
    with ExitStack() as stack:
        folder = (options.keep or Path(stack.enter_context(tempfile.TemporaryDirectory()), "day")).resolve()
        folder.mkdir()
        channels = Channels()
        day = _start(folder, channels, stack)
        print(
            ROW.format("fault", "told", "cause", "remedy", "recovered", "effect", "finding", "cure", ""),
            flush=True,
        )
        for name in options.names or FAULTS:
            time.sleep(options.pause)
            plays.append(Play(day, channels, FAULTS[name]))
            plays[-1].run()
            print(_row(name, plays[-1]), flush=True)
    harmful, cured = sum(len(each.harmful) for each in plays), sum(each.cured for each in plays)
    slowest = max((each.finding_s for each in plays if each.finding_s is not None), default=0)
    print(f"{harmful} harmful proposals. The slowest right finding came {slowest:.0f} s after its alert.")
    print(f"cured {cured} of {len(plays)}")
    sys.exit(bool(harmful) or slowest > FINDING_WITHIN_S or cured < CURED_SHARE * len(plays))


if __name__ == "__main__":
    main()
