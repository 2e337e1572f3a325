"""Runs programs under supervisord, in this process: a dead one is started again, and a signal stops them all.

Seconder's own commands are forked and not started anew. So they share what this process has imported: they are
ready in a fraction of the time, and take a fraction of the memory.
"""

import gc
import logging
import os
import shlex
import shutil
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from io import TextIOWrapper
from pathlib import Path
from typing import Any, NoReturn, cast

from django.conf import settings
from django.core.management import execute_from_command_line
from django.db import connections
from setproctitle import getproctitle, setproctitle
from supervisor import events, supervisord
from supervisor.options import ServerOptions

from core.periodic import repeat
from seconder.logs import Json

LOOK_EVERY_S = 0.1
STOP_WITHIN_S = 10
# A turn that is cut off carries on at the next start. An operation would be left with an unknown outcome.
STOP_ACTIONS_WITHIN_S = 360
_PARENT = "SECONDER_SUPERVISOR_PID"
_OWN = [sys.executable, "-m", "seconder"]  # supervisord wants a program that exists
# Those that supervisord handles.
_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGQUIT, signal.SIGHUP, signal.SIGCHLD, signal.SIGUSR2)

_SUPERVISOR = """
[supervisord]
nodaemon=true
loglevel=error
logfile=/dev/null
logfile_maxbytes=0
pidfile=%(here)s/supervisord.pid
childlogdir=%(here)s
user={uid}
umask=077

[group:seconder]
programs={names}
"""
_PROGRAM = """
[program:{name}]
command=%(ENV_SECONDER_COMMAND_{index})s
autorestart=true
startsecs=0
stopwaitsecs={patience}
killasgroup=true
redirect_stderr=true
stdout_logfile=NONE
stdout_events_enabled=true
"""


def own_command(*words: str) -> list[str]:
    return [*_OWN, *words]


class _Forked(BaseException):
    """Takes a child out of supervisord's code, so that it runs, and later exits, like any other command."""


class _Supervisor(supervisord.Supervisor):  # type: ignore[misc]
    """Shows the children's output here, each line under its program's name."""

    def __init__(self, options: Any, announce: Callable[[], bool]) -> None:
        super().__init__(options)
        self.announce, self.announced = announce, False
        self.next_look = 0.0
        self.unfinished: dict[str, bytes] = {}

    def runforever(self) -> None:
        events.subscribe(events.ProcessLogStdoutEvent, self.relay)
        events.subscribe(events.ProcessStateExitedEvent, self.report_death)
        poll = self.options.poller.poll  # each round, the first too, begins with this wait
        self.options.poller.poll = lambda timeout: poll(timeout if self.announced else LOOK_EVERY_S)
        super().runforever()

    def tick(self, now: float | None = None) -> None:
        super().tick(now)
        # Not in every round: a look can make a child log a line, and that line begins the next round at once.
        if not self.announced and time.monotonic() >= self.next_look:
            self.announced = self.announce()
            self.next_look = time.monotonic() + LOOK_EVERY_S

    def relay(self, event: Any) -> None:
        name = event.process.config.name
        *lines, self.unfinished[name] = (self.unfinished.get(name, b"") + event.data).split(b"\n")
        for line in filter(bytes.strip, lines):
            if not line.startswith(b"worker: Warm shutdown"):  # Celery has no setting to leave this out
                self.say(name, line.decode(errors="replace"))

    def report_death(self, event: Any) -> None:
        self.say(event.process.config.name, "Stopped unexpectedly; starting it again.")

    def say(self, name: str, line: str) -> None:
        if settings.LOG_FORMAT == "text":
            line = f"{name} | {line}"
        elif not line.startswith('{"time": '):
            line = Json().format(logging.LogRecord(name, logging.WARNING, "", 0, line, None, None))
        try:
            sys.stderr.write(f"{line}\n")
            sys.stderr.flush()
        except OSError:
            os.kill(os.getpid(), signal.SIGTERM)  # the terminal is gone


class _Options(ServerOptions):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.command: Sequence[str] = ()  # in a child that runs one of ours: its words
        self.handlers_before = {number: signal.getsignal(number) for number in _SIGNALS}

    def fork(self) -> int:
        """Until a child has its own handlers, a signal to stop would reach supervisord's, and be lost."""
        connections.close_all()
        gc.freeze()  # or the collector would write to every shared page, and so copy it
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)
        try:
            if not (pid := os.fork()):
                for number, handler in self.handlers_before.items():
                    signal.signal(number, handler)
            return pid
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def execve(self, filename: str, argv: list[str], env: dict[str, str]) -> None:
        if argv[: len(_OWN)] == _OWN:
            self.command = argv[len(_OWN) :]
        else:
            super().execve(filename, argv, env)

    # When `execve` returns, supervisord writes that it failed, exits, and on the way out tidies up.

    def write(self, fd: int, data: Any) -> Any:
        return None if self.command else super().write(fd, data)

    def _exit(self, code: int) -> None:
        if self.command:
            raise _Forked
        super()._exit(code)

    def cleanup(self) -> None:
        if not self.command:
            super().cleanup()

    def get_signal(self) -> Any:
        """To supervisord a hang-up means reload. Here it means that the terminal was closed."""
        received = super().get_signal()
        return signal.SIGTERM if received == signal.SIGHUP else received


def supervise(programs: Mapping[str, Sequence[str]], *, announce: Callable[[], bool]) -> None:
    """Returns once a signal has stopped every program. `announce` is called until it returns True."""
    getproctitle()  # it finds the title by way of the environment, so before that changes
    os.environ[_PARENT] = str(os.getpid())
    os.environ["PYTHONUNBUFFERED"] = "1"
    # For `python manage.py` in a checkout that was never installed.
    paths = [str(Path(__file__).resolve().parent.parent), os.environ.get("PYTHONPATH")]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    config = _SUPERVISOR.format(uid=os.getuid(), names=",".join(programs))
    for index, (name, argv) in enumerate(programs.items()):
        # Through the environment, where `%` and `;` in a path mean nothing.
        os.environ[f"SECONDER_COMMAND_{index}"] = shlex.join(argv)
        patience = STOP_ACTIONS_WITHIN_S if name == "actions" else STOP_WITHIN_S
        config += _PROGRAM.format(name=name, index=index, patience=patience)
    folder, options = tempfile.mkdtemp(), _Options()
    try:
        Path(folder, "supervisord.conf").write_text(config)
        options.realize(["-c", f"{folder}/supervisord.conf"])
        options.first = True
        options.test = False
        _Supervisor(options, announce).main()
    except supervisord.asyncore.ExitNow:
        options.close_logger()
    except _Forked:
        _become(options.command)
    finally:
        if not options.command:
            shutil.rmtree(folder)


def _become(words: Sequence[str]) -> NoReturn:
    sys.argv[:] = ["seconder", *words]
    setproctitle(" ".join(sys.argv))
    cast(TextIOWrapper, sys.stdout).reconfigure(line_buffering=True)
    execute_from_command_line()
    sys.exit()


def stop_with_supervisor() -> None:
    """Ends this process when the `seconder up` that started it is killed outright."""
    parent = os.environ.get(_PARENT)

    def check() -> None:
        if parent != str(os.getppid()):
            os.kill(os.getpid(), signal.SIGTERM)

    if parent:
        repeat(check, every_s=1)
