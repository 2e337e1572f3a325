"""Runs a program: no shell, a clean environment, a time limit and bounded output."""

import os
import selectors
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Annotated, Any, Self

from pydantic import BeforeValidator, Field, ValidationInfo, model_validator

from integrations.config import AnchoredPath, Config
from integrations.errors import IntegrationError
from integrations.excerpts import decode

MAX_OUTPUT = 64 * 1024  # bytes kept of each stream
INHERITED = ("PATH", "HOME", "LANG")
GRACE_S = 1.0  # between asking a program to stop and killing it
POLL_S = 0.02
PIPE_CAPACITY = 1024 * 1024  # the most that Linux lets a pipe hold, so one read empties it


def _word(value: Any) -> Any:
    if value is None or isinstance(value, bool):
        raise ValueError("YAML reads a bare true, false or null as a value; quote it")
    if isinstance(value, str) and "\0" in value:
        raise ValueError("a NUL character cannot be passed on")
    return str(value) if isinstance(value, int | float) else value


def _list(value: Any) -> Any:
    if not isinstance(value, list | tuple) or not value:
        raise ValueError(
            "no shell reads a command, so write it as a list, such as [systemctl, restart, inventory]; "
            "for pipes and the like, use [sh, -c, '...']"
        )
    return value


VariableName = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
Word = Annotated[str, BeforeValidator(_word)]
Argv = Annotated[tuple[Word, ...], BeforeValidator(_list)]


class CommandConfig(Config):
    """A section that may name a command, which runs in the folder of its file unless `cwd` says otherwise."""

    command: Argv | None = None
    cwd: AnchoredPath | None = None

    @model_validator(mode="before")
    @classmethod
    def _beside_the_file(cls, data: Any, info: ValidationInfo) -> Any:
        if isinstance(data, dict) and data.get("command") and (info.context or {}).get("base"):
            return {**data, "cwd": data.get("cwd") or "."}
        return data

    @model_validator(mode="after")
    def _cwd_needs_a_command(self) -> Self:
        if self.cwd and not self.command:
            raise ValueError("`cwd` only goes with `command`")
        return self


@dataclass(frozen=True)
class Finished:
    exit_code: int | None  # None after a time-out; -N if signal N ended it
    stdout: str
    stderr: str
    cut: bool  # the middle of a stream was left out
    timed_out: bool

    @property
    def output(self) -> str:
        return "\n".join(text.strip() for text in (self.stdout, self.stderr) if text.strip())

    @property
    def ending(self) -> str:
        """Completes "The command ..."."""
        if self.exit_code is None:
            return "ran out of time and was stopped"
        if self.exit_code < 0:
            return f"was ended by signal {-self.exit_code}"
        return f"exited with status {self.exit_code}"


class _Capture:
    """Keeps the start and the end of a stream: a program says why it failed last."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.kept = bytearray()
        self.left_out = 0

    def add(self, chunk: bytes) -> None:
        self.kept += chunk
        excess = max(0, len(self.kept) - self.limit)
        del self.kept[self.limit // 2 : self.limit // 2 + excess]
        self.left_out += excess

    def text(self) -> str:
        gap = f"\n[{self.left_out} bytes left out]\n".encode() if self.left_out else b""
        return decode(bytes(self.kept[: self.limit // 2] + gap + self.kept[self.limit // 2 :]))


def locate(program: str, *, cwd: str | Path | None = None, env: Mapping[str, str] | None = None) -> str:
    """The file that `run` would start, or an IntegrationError that says why there is none."""
    folder = Path(cwd or ".").absolute()
    if not os.path.isdir(folder):  # noqa: PTH112 (Path.is_dir raises where access is denied)
        raise IntegrationError(
            f"The folder {folder} does not exist on this machine. Create it, or change `cwd`."
        )
    if "/" in program:
        if found := shutil.which(folder / program):
            return str(found)
        raise IntegrationError(
            f"{folder / program} is missing or not executable. Check the path, or `chmod +x` it."
        )
    path = os.pathsep.join(str(folder / entry) for entry in os.get_exec_path(_environment(env)))
    if on_path := shutil.which(program, path=path):
        return on_path
    raise IntegrationError(
        f"The program {program} is not on the PATH. Install it, or give its path, such as ./{program}."
    )


def run(
    argv: Sequence[str],
    *,
    timeout_s: float,
    cwd: str | Path | None = None,
    env: Mapping[str, str] | None = None,
    stdin: str | bytes | None = None,
    max_output: int = MAX_OUTPUT,
) -> Finished:
    """Returns when the program exits, even if a daemon that it started still holds its output open.

    Raises IntegrationError only if the program could not be started, so nothing has run.
    """
    deadline = time.monotonic() + timeout_s
    child = _start(argv, cwd, env, stdin.encode() if isinstance(stdin, str) else stdin or b"")
    assert child.stdout
    assert child.stderr
    stdout, stderr = _Capture(max_output), _Capture(max_output)
    with child.stdout, child.stderr, selectors.DefaultSelector() as pipes:
        pipes.register(child.stdout, selectors.EVENT_READ, stdout)
        pipes.register(child.stderr, selectors.EVENT_READ, stderr)
        try:
            while child.poll() is None and time.monotonic() < deadline:
                _read(pipes, POLL_S if pipes.get_map() else POLL_S / 10)
        finally:
            exit_code = child.poll()
            if exit_code is None:
                _stop(child)
        _read(pipes, 0)  # what was written last
        _read(pipes, 0)  # the end of each stream, unless something else holds it open
        for pipe in (child.stdout, child.stderr):
            if pipe in pipes.get_map():
                _keep_draining(pipe)
    cut = bool(stdout.left_out or stderr.left_out)
    return Finished(exit_code, stdout.text(), stderr.text(), cut=cut, timed_out=exit_code is None)


def _environment(extra: Mapping[str, str] | None) -> dict[str, str]:
    return {name: os.environ[name] for name in INHERITED if name in os.environ} | dict(extra or {})


def _start(
    argv: Sequence[str], cwd: str | Path | None, env: Mapping[str, str] | None, stdin: bytes
) -> subprocess.Popen[bytes]:
    try:
        program = locate(argv[0], cwd=cwd, env=env)
        # A file, because writing to a pipe blocks when the program does not read.
        with tempfile.TemporaryFile() as source:
            source.write(stdin)
            source.seek(0)
            return subprocess.Popen(
                argv,
                executable=program,
                cwd=cwd,
                env=_environment(env),
                stdin=source,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
            )
    except OSError as error:
        raise IntegrationError(
            f"Could not start {argv[0]}: {error.strerror}. If it is a script, check its #! line."
        ) from error
    except ValueError as error:
        raise IntegrationError(
            f"Could not start {argv[0]}: an argument or variable holds a character that cannot be passed on."
        ) from error


def _read(pipes: selectors.BaseSelector, wait_s: float) -> None:
    for key, _ in pipes.select(wait_s):
        if chunk := os.read(key.fd, PIPE_CAPACITY):
            key.data.add(chunk)
        else:
            pipes.unregister(key.fileobj)


def _stop(child: subprocess.Popen[bytes]) -> None:
    # SIGTERM comes first because sudo passes it on to a program that we may not signal ourselves.
    for number in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, number)
        with suppress(subprocess.TimeoutExpired):
            child.wait(GRACE_S)


def _keep_draining(pipe: IO[bytes]) -> None:
    """A daemon dies of SIGPIPE once nobody reads its output. This reader outlives us, and ends with it."""
    reader = subprocess.Popen(
        ["cat"],
        stdin=pipe,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd="/",
        env={"PATH": os.pathsep.join([os.defpath, *os.get_exec_path()])},
        start_new_session=True,
    )
    threading.Thread(target=reader.wait, daemon=True).start()
