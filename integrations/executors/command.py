"""A program and its arguments, with no shell."""

import hashlib
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from integrations import process, variables
from integrations.executors.outcome import Outcome

# A shell, sudo or docker reports a child that signal N ended as status 128 + N.
SIGNALLED = range(129, 160)
SCRIPT_SUFFIXES = (".sh", ".bash", ".py", ".rb", ".pl", ".js", ".mjs", ".ts", ".php", ".lua", ".ps1")
# A running service rewrites these, and they do not say what a command does.
STATE_SUFFIXES = (".log", ".pid", ".lock")
_QUOTED = re.compile(r"""(?<=['"])[^'"]+(?=['"])""")
_SHELL_WORD = re.compile(r"""[^\s;&|()<>`'"=]+""")


@dataclass(frozen=True)
class Command:
    argv: Sequence[str]
    cwd: str | None = None
    env: Mapping[str, str] = field(default_factory=dict)  # `${NAME}` is filled in, and hidden in the output
    literal_env: Mapping[str, str] = field(default_factory=dict)
    stdin: str | None = None

    def locate(self) -> str:
        return process.locate(self.argv[0], cwd=self.cwd, env=variables.fill(self.env))

    def check(self) -> str:
        return f"{self.locate()} is executable. It was not run."

    def run(self, timeout_s: float, max_output: int) -> Outcome:
        env = {**variables.fill(self.env), **self.literal_env}
        finished = process.run(
            self.argv, timeout_s=timeout_s, cwd=self.cwd, env=env, stdin=self.stdin, max_output=max_output
        )
        code = finished.exit_code
        was_stopped = code is None or code < 0 or code in SIGNALLED
        ending = f"was stopped after {timeout_s:g} s" if finished.timed_out else finished.ending
        return Outcome(
            "unknown" if was_stopped else "failed" if code else "done",
            f"The command {ending}.",
            variables.hide(finished.stdout, self.env),
            variables.hide(finished.stderr, self.env),
            cut=finished.cut,
            timed_out=finished.timed_out,
        )

    def fingerprints(self) -> dict[str, str]:
        """Digests of the files that decide what it does, as they are now.

        `code` covers the files in its folder that are among its words. `scripts` covers every script that it names
        anywhere: in another folder, on the PATH, in a variable, as a Python module, or inside the text of `sh -c`.
        """
        folder = Path(self.cwd or ".").absolute()
        named = [folder / word for word in self.argv]
        beside = (path for path in named if path.is_relative_to(folder) and path.suffix not in STATE_SUFFIXES)
        scripts = filter(_is_script, filter(_is_readable, dict.fromkeys(self._possible_files(folder))))
        return {"code": _digest(filter(_is_readable, beside)), "scripts": _digest(scripts)}

    def _possible_files(self, folder: Path) -> Iterator[Path]:
        words = [*self.argv, *(self.env[name] for name in sorted(self.env))]
        for pattern in (_QUOTED, _SHELL_WORD):
            words += [found for word in words for found in pattern.findall(word)]
        modules = [name.replace(".", "/") for flag, name in pairwise(words) if flag == "-m"]
        words += [module + ending for module in modules for ending in (".py", "/__main__.py")]
        # It may `cd` to any folder that it names.
        for start in (folder, *filter(os.path.isdir, (folder / word for word in words))):
            yield from (start / word for word in words)
        yield from map(Path, filter(None, (shutil.which(word, path=self.env.get("PATH")) for word in words)))


def _is_readable(path: Path) -> bool:
    return os.path.isfile(path) and os.access(path, os.R_OK)  # noqa: PTH113 (Path.is_file raises for a long word)


def _is_script(path: Path) -> bool:
    with path.open("rb") as file:
        return path.suffix in SCRIPT_SUFFIXES or file.read(2) == b"#!"


def _digest(paths: Iterable[Path]) -> str:
    total = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            total.update(hashlib.file_digest(file, "sha256").digest())
    return total.hexdigest()
