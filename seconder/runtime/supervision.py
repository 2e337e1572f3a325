"""Runs programs as children of this process: a dead one is started again, and a signal stops them all.

Seconder's own commands are forked and not started anew, which supervisord cannot do. They share what this
process has imported, so they are ready sooner and take less memory.
"""

import logging
import os
import select
import signal
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from io import TextIOWrapper
from pathlib import Path
from typing import NoReturn, cast

from django.conf import settings
from django.core.management import execute_from_command_line
from django.db import connections
from setproctitle import getproctitle, setproctitle

from core.jobs.periodic import repeat
from seconder.logs import Json

POLL_EVERY_S = 0.1
POLL_WHEN_READY_S = 0.5
RESTART_EVERY_S = 1
STOP_WITHIN_S = 10
# A turn that is cut off carries on at the next start. An operation would be left with an unknown outcome.
STOP_ACTIONS_WITHIN_S = 360
_OWN = "seconder"
_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGQUIT, signal.SIGHUP)


def own_command(*words: str) -> list[str]:
    return [_OWN, *words]


def _say(name: str, line: str) -> None:
    if settings.LOG_FORMAT == "text":
        line = f"{name} | {line}"
    elif not line.startswith('{"time": '):
        line = Json().format(logging.LogRecord(name, logging.WARNING, "", 0, line, None, None))
    try:
        sys.stderr.write(f"{line}\n")
        sys.stderr.flush()
    except OSError:
        signal.raise_signal(signal.SIGTERM)  # the terminal is gone


class _Program:
    def __init__(self, name: str, argv: Sequence[str]) -> None:
        self.name, self.argv = name, list(argv)
        self.pid = 0  # while it is not running
        self.start_after = 0.0
        self.reader, self.writer = os.pipe()
        self._unfinished = b""

    def relay_output(self) -> None:
        *lines, self._unfinished = (self._unfinished + os.read(self.reader, 65536)).split(b"\n")
        for line in filter(bytes.strip, lines):
            if not line.startswith(b"worker: Warm shutdown"):  # Celery has no setting to leave this out
                _say(self.name, line.decode(errors="replace"))

    def is_running(self) -> bool:
        if self.pid and os.waitpid(self.pid, os.WNOHANG)[0]:
            self.pid = 0
        return bool(self.pid)


class _Supervisor:
    def __init__(self, programs: Mapping[str, Sequence[str]]) -> None:
        self.programs = [_Program(name, argv) for name, argv in programs.items()]
        # The children's standard input, which ends when this process does, however it dies.
        self.stdin, self.stdin_writer = os.pipe()
        self.pid, self.stopping = os.getpid(), False
        self.handlers_before = {number: signal.signal(number, self._on_signal) for number in _STOP_SIGNALS}

    def _on_signal(self, *_: object) -> None:
        self.stopping = True

    def relay_for(self, seconds: float) -> None:
        by_reader = {program.reader: program for program in self.programs}
        until = time.monotonic() + seconds
        while (left := until - time.monotonic()) > 0:
            for reader in select.select(list(by_reader), [], [], left)[0]:
                by_reader[reader].relay_output()

    def start_missing(self) -> None:
        for program in self.programs:
            if program.pid and not program.is_running():
                _say(program.name, "Stopped unexpectedly; starting it again.")
            if not program.pid and time.monotonic() >= program.start_after:
                program.start_after = time.monotonic() + RESTART_EVERY_S
                self._start(program)

    def _start(self, program: _Program) -> None:
        connections.close_all()
        # Until a child has its own handlers, a signal to stop would reach ours, and be lost.
        signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
        program.pid = os.fork()
        if not program.pid:
            self._become(program)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOP_SIGNALS)

    def _become(self, program: _Program) -> NoReturn:
        """In the child. Never call this while handling an exception: each request would add to its traceback."""
        os.setpgid(0, 0)  # so that Ctrl-C reaches only the supervisor
        for number, handler in self.handlers_before.items():
            signal.signal(number, handler)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOP_SIGNALS)
        for target, source in enumerate([self.stdin, program.writer, program.writer]):
            os.dup2(source, target)
        os.closerange(3, 1024)  # the pipes, and the demo's lock on its folder
        if program.argv[0] != _OWN:
            os.execv(program.argv[0], program.argv)
        sys.argv[:] = program.argv
        setproctitle(" ".join(sys.argv))
        cast(TextIOWrapper, sys.stdout).reconfigure(line_buffering=True)
        repeat(self._stop_if_orphaned, every_s=1, wait_first=True)
        execute_from_command_line()
        sys.exit()

    def _stop_if_orphaned(self) -> None:
        if os.getppid() != self.pid:
            os.kill(os.getpid(), signal.SIGTERM)

    def stop_all(self) -> None:
        began = time.monotonic()
        for program in filter(_Program.is_running, self.programs):
            os.kill(program.pid, signal.SIGTERM)
        while running := list(filter(_Program.is_running, self.programs)):
            for program in running:
                limit_s = STOP_ACTIONS_WITHIN_S if program.name == "actions" else STOP_WITHIN_S
                if time.monotonic() > began + limit_s:
                    with suppress(ProcessLookupError):
                        os.killpg(program.pid, signal.SIGKILL)
            self.relay_for(POLL_EVERY_S)
        self.relay_for(POLL_EVERY_S)


def supervise(programs: Mapping[str, Sequence[str]], *, announce: Callable[[], bool]) -> None:
    """Returns once a signal has stopped every program. `announce` is called until it returns True."""
    getproctitle()  # it finds the title by way of the environment, so before that changes
    os.environ["PYTHONUNBUFFERED"] = "1"
    # For `python manage.py` in a checkout that was never installed.
    paths = [str(Path(__file__).resolve().parents[2]), os.environ.get("PYTHONPATH")]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    supervisor, announced = _Supervisor(programs), False
    while not supervisor.stopping:
        supervisor.start_missing()
        supervisor.relay_for(POLL_WHEN_READY_S if announced else POLL_EVERY_S)
        announced = announced or announce()
    supervisor.stop_all()
