"""The supervisor, in a process of its own, with small programs."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests.support.programs import eventually
from tests.support.stack import still_alive

pytestmark = pytest.mark.system
SUPERVISE = """
import sys, django
django.setup()
from seconder.runtime import supervision
supervision.STOP_WITHIN_S = 0.2
child = supervision.own_command("shell", "--no-imports", "--command", sys.argv[1])
supervision.supervise({"child": child}, announce=lambda: True)
"""
WAIT = "import os, time; print('pid', os.getpid()); time.sleep(600)"


@contextmanager
def supervising(code, folder):
    """Gives the supervisor, and a function that waits for so many lines of its output."""
    env = {**os.environ, "DJANGO_SETTINGS_MODULE": "seconder.settings", "SECONDER_DATA_DIR": str(folder)}
    with (folder / "output").open("w") as output:
        process = subprocess.Popen([sys.executable, "-c", SUPERVISE, code], env=env, stderr=output)

    def lines(count):
        eventually(lambda: (folder / "output").read_text().count("\n") >= count, "output", 120)
        return (folder / "output").read_text().splitlines()[:count]

    try:
        yield process, lines
    finally:
        process.terminate()
        process.wait(60)


def test_a_child_handles_no_exception_of_the_supervisors_and_is_started_again(tmp_path):
    """asgiref raises the one being handled again for each request, and its traceback keeps them all."""
    with supervising("import sys; print(sys.exception())", tmp_path) as (_, lines):
        assert lines(3) == [
            "child | None",
            "child | Stopped unexpectedly; starting it again.",
            "child | None",
        ]


def test_a_hang_up_stops_even_a_child_that_ignores_being_asked(tmp_path):
    deaf = "import signal; signal.signal(signal.SIGTERM, signal.SIG_IGN); "
    with supervising(deaf + WAIT, tmp_path) as (process, lines):
        child = int(lines(1)[0].split()[-1])
        process.send_signal(signal.SIGHUP)
        assert process.wait(60) == 0
        with pytest.raises(ProcessLookupError):
            os.kill(child, 0)


def test_a_child_ends_when_the_supervisor_is_killed(tmp_path):
    with supervising(WAIT, tmp_path) as (process, lines):
        child = int(lines(1)[0].split()[-1])
        process.kill()
        eventually(lambda: not still_alive([child]), "the child to end")
