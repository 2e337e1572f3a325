"""Runs programs under supervisord, in this process: a dead one is started again, and a signal stops them all."""

import logging
import os
import shlex
import signal
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from django.conf import settings
from supervisor import events, supervisord
from supervisor.options import ServerOptions

from core.periodic import repeat
from seconder.logs import Json

STOP_WITHIN_S = 10
# A turn that is cut off carries on at the next start. An operation would be left with an unknown outcome.
STOP_ACTIONS_WITHIN_S = 360
_PARENT = "SECONDER_SUPERVISOR_PID"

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
    """Starts `seconder WORDS`. -P keeps a stray `agent.py` in the working folder from standing in for ours."""
    return [sys.executable, "-P", "-m", "seconder", *words]


class _Supervisor(supervisord.Supervisor):  # type: ignore[misc]
    """Shows the children's output here, each line under its program's name."""

    def __init__(self, options: Any, on_tick: Callable[[], None]) -> None:
        super().__init__(options)
        self.on_tick = on_tick
        self.unfinished: dict[str, bytes] = {}

    def runforever(self) -> None:
        events.subscribe(events.ProcessLogStdoutEvent, self.relay)
        events.subscribe(events.ProcessStateExitedEvent, self.report_death)
        super().runforever()

    def tick(self, now: float | None = None) -> None:
        super().tick(now)
        self.on_tick()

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
    def get_signal(self) -> Any:
        """To supervisord a hang-up means reload. Here it means that the terminal was closed."""
        received = super().get_signal()
        return signal.SIGTERM if received == signal.SIGHUP else received


def supervise(programs: Mapping[str, Sequence[str]], *, on_tick: Callable[[], None]) -> None:
    """Returns once a signal has stopped every program. `on_tick` is called at least once a second."""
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
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "supervisord.conf").write_text(config)
        options = _Options()
        options.realize(["-c", f"{folder}/supervisord.conf"])
        options.first = True
        options.test = False
        try:
            _Supervisor(options, on_tick).main()
        except supervisord.asyncore.ExitNow:
            options.close_logger()


def stop_with_supervisor() -> None:
    """Ends this process when the `seconder up` that started it is killed outright."""
    parent = os.environ.get(_PARENT)

    def check() -> None:
        if parent != str(os.getppid()):
            os.kill(os.getpid(), signal.SIGTERM)

    if parent:
        repeat(check, every_s=1)
