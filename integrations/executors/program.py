"""A tool that is a program: an argument list, no shell, a clean environment, limits, and perhaps a sandbox."""

import json
import math
import os
import re
import shlex
import shutil
import sys
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

from pydantic import Field, model_validator

from integrations import process
from integrations.config import AnchoredPath, Config
from integrations.errors import IntegrationError
from integrations.excerpts import one_line, with_details
from integrations.executors import tool_calls
from integrations.executors.command import Command
from integrations.executors.tool_calls import PLACEHOLDER, Identity, as_text
from integrations.process import Argv, VariableName, Word

MEBIBYTE = 1024 * 1024
MAX_FILE_BYTES = 100 * MEBIBYTE
MAX_OPEN_FILES = 1024
CHECK_TIMEOUT_S = 10
SHELLS = ("sh", "bash", "dash", "zsh", "ksh", "ash")
# All that a sandbox shows besides the tool's folder: enough to start a program, and none of /etc's secrets.
SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"),
    *("/etc/alternatives", "/etc/ld.so.cache", "/etc/localtime", "/etc/passwd", "/etc/group"),
)
_RLIMITS = str(Path(__file__).with_name("rlimits.py"))


class Program(Config):
    command: Argv
    cwd: AnchoredPath = Field(".", validate_default=True)
    env: dict[VariableName, Word] = {}
    memory_mb: int = Field(1024, ge=16, le=1_000_000)
    sandbox: bool = False
    readable: list[AnchoredPath] = []

    @model_validator(mode="after")
    def _values_stay_values(self) -> Self:
        if tool_calls.placeholders([self.command[0], *self.env.values()]):
            raise ValueError("an argument cannot name the program, or stand in `env`")
        scripts = [word for before, word in pairwise(self.command) if re.fullmatch(r"-[a-z]*c[a-z]*", before)]
        if any(Path(word).name in SHELLS for word in self.command) and tool_calls.placeholders(scripts):
            raise ValueError(
                "a shell would run the argument; pass it after the script: [sh, -c, 'du \"$1\"', sh, '{path}']"
            )
        if self.readable and not self.sandbox:
            raise ValueError("`readable` only goes with `sandbox: true`")
        return self

    @property
    def placeholders(self) -> set[str]:
        return tool_calls.placeholders(self.command)

    def render(self, arguments: dict[str, Any]) -> list[str]:
        """The argument list. Raises ValueError for a value that the program would take for an option."""
        return [word for template in self.command for word in _words(template, arguments)]

    def describe(self, arguments: dict[str, Any]) -> str:
        details = {
            "Folder": self.cwd,
            "Variables": ", ".join(sorted(self.env)),
            "Sandbox": "no network, and nothing writable" if self.sandbox else "",
        }
        return with_details(shlex.join(self.render(arguments)), details)

    @property
    def _template(self) -> Command:
        return Command(self.command, self.cwd, self.env)

    def fingerprints(self) -> dict[str, str]:
        return self._template.fingerprints()

    def check(self) -> str:
        if self.sandbox:
            trial = process.run([*self._sandbox(self._template.locate()), "true"], timeout_s=CHECK_TIMEOUT_S)
            if trial.exit_code != 0:
                cure = "Allow user namespaces on this machine, and check the paths in `readable`."
                raise IntegrationError(f"The sandbox does not start: {one_line(trial.output)}. {cure}")
        return self._template.check()

    def _sandbox(self, program: str) -> list[str]:
        if not (bwrap := shutil.which("bwrap")):
            raise IntegrationError("This tool runs only in a sandbox. Install bubblewrap (`bwrap`).")
        words = [bwrap, "--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
        words += ["--proc", "/proc", "--dev", "/dev", "--size", str(MAX_FILE_BYTES), "--tmpfs", "/tmp"]
        for path in SYSTEM:
            words += ["--ro-bind-try", path, path]
        outside = [] if program.startswith(tuple(f"{path}/" for path in (*SYSTEM, self.cwd))) else [program]
        for path in (self.cwd, *outside, *self.readable):
            words += ["--ro-bind", path, path]
        return [*words, "--chdir", self.cwd, "--"]

    def call(self, arguments: dict[str, Any], caller: Identity, timeout_s: float) -> Any:
        program, identity = self._template.locate(), {"SECONDER_USER": caller.user}
        argv = [*(self._sandbox(program) if self.sandbox else []), program, *self.render(arguments)[1:]]
        limited = self._limited(argv, [*process.INHERITED, *self.env, *identity], timeout_s)
        command = Command(limited, self.cwd, self.env, identity, stdin=json.dumps(arguments))
        return tool_calls.result_of(command.run(timeout_s, tool_calls.MAX_ANSWER))

    def _limited(self, argv: Sequence[str], names: list[str], timeout_s: float) -> list[str]:
        limits = {
            "RLIMIT_CPU": math.ceil(timeout_s) + 1,
            # Not the address space, of which Go and Java reserve plenty.
            "RLIMIT_DATA": self.memory_mb * MEBIBYTE,
            "RLIMIT_FSIZE": MAX_FILE_BYTES,
            "RLIMIT_NOFILE": MAX_OPEN_FILES,
            "RLIMIT_CORE": 0,
        }
        return [sys.executable, "-I", "-S", _RLIMITS, json.dumps([os.getpid(), limits, names]), *argv]


def _words(template: str, arguments: dict[str, Any]) -> list[str]:
    """A word whose argument is not given is left out, and a list that stands alone becomes several."""
    names = sorted(tool_calls.placeholders([template]))
    if any(arguments.get(name) is None for name in names):
        return []
    if PLACEHOLDER.fullmatch(template) and isinstance(arguments[names[0]], list):
        words = [as_text(item) for item in arguments[names[0]]]
    else:
        words = [PLACEHOLDER.sub(lambda match: as_text(arguments[match[1]]), template)]
    if not template.startswith("-") and any(word.startswith("-") for word in words):
        raise ValueError(f"{', '.join(names)}: a value cannot start with `-`, which would make it an option")
    return words
