"""Finds the tools in AGENT_TOOLS_DIR. Any mistake stops start-up, with one line that names the file."""

import hashlib
import importlib
import inspect
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Any

from django.core.exceptions import ImproperlyConfigured
from pydantic import ValidationError

from agent.protocols.mcp import remote
from agent.tools import definitions, functions
from agent.tools.definitions import Definition
from agent.tools.modules import Modules
from agent.tools.tool import Tool
from core.errors import listing
from core.text import explain
from integrations.excerpts import one_line
from integrations.files.text import FileError
from masking import mask_secrets

MAX_ERROR = 600


@contextmanager
def _errors_in(path: Path, folder: Path) -> Iterator[None]:
    try:
        yield
    except FileError as error:
        raise ImproperlyConfigured(str(error)) from None
    except (Exception, SystemExit) as error:
        place, cause = str(path), explain(error) if isinstance(error, ValidationError) else str(error)
        frames = traceback.extract_tb(error.__traceback__)
        in_folder = [
            (one.filename, one.lineno) for one in frames if Path(one.filename).is_relative_to(folder)
        ]
        if isinstance(error, SyntaxError) and error.filename:
            in_folder, cause = [(error.filename, error.lineno)], error.msg
        if in_folder:
            file, line = in_folder[-1]
            place = f"{file}, line {line}" + (f" (imported by {path})" if file != str(path) else "")
            cause = f"{type(error).__name__}: {cause}"
        raise ImproperlyConfigured(f"{place}: {one_line(mask_secrets(cause), MAX_ERROR)}") from None


def _files(folder: Path) -> Iterator[Path]:
    """Skips hidden names, under which editors and Kubernetes' mounts keep second copies."""

    def refuse(error: OSError) -> None:
        raise ImproperlyConfigured(f"AGENT_TOOLS_DIR: cannot read {error.filename}: {error.strerror}.")

    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Path(parent, name) for name in sorted(names) if not name.startswith("."))


class _Loader:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        files = list(_files(folder))
        self.offered = [path for path in files if not any(map(_is_private, path.relative_to(folder).parts))]
        with _errors_in(folder, folder):
            self.modules = Modules(folder, [path for path in files if path.suffix == ".py"])
        self.modules.install()
        # By the identity of the function or object, so that one that is imported again is still one tool.
        self.in_python: dict[int, Tool] = {}
        self.described: list[Tool] = []
        self.claimed: set[int] = set()

    def all(self) -> list[Tool]:
        for path in (path for path in self.offered if path.suffix == ".py"):
            with _errors_in(path, self.folder):
                for found in functions.candidates(vars(importlib.import_module(self.modules.name_of(path)))):
                    self.in_python.setdefault(id(found), self._native(found, path))
        for path in (path for path in self.offered if path.name.lower().endswith(definitions.SUFFIXES)):
            with _errors_in(path, self.folder):
                self.described.append(self._defined(definitions.read(path)).validated())
        tools = [tool for key, tool in self.in_python.items() if key not in self.claimed]
        for tool in tools:
            with _errors_in(Path(tool.source), self.folder):
                tool.validated()
        return [*tools, *self.described]

    def _native(self, found: Any, path: Path) -> Tool:
        made, code = functions.from_anything(found), self.modules.digest
        module = sys.modules.get(getattr(found, "__module__", ""))
        if module and module.__name__ not in self.modules.sources:
            code += hashlib.sha256(Path(inspect.getfile(module)).read_bytes()).hexdigest()
        return replace(made, source=str(path), fingerprints=lambda: {"code": code})

    def _defined(self, definition: Definition) -> Tool:
        name, reference = definition.heading.name, definition.heading.native
        if definition.heading.mcp:
            return remote.tool_of(definition)
        if not definition.is_python:
            return definitions.by_transport(definition)
        if reference:
            found = self.modules.resolve(reference)
            self.claimed.add(id(found))
            tool = replace(
                self._native(found, definition.path), transport={"kind": "native", "path": reference}
            )
            return definitions.with_manifest(tool, definition)
        for key, tool in self.in_python.items():
            if tool.name == name:
                if key in self.claimed:
                    raise ValueError(f"another file already states the manifest of {name}")
                self.claimed.add(key)
                return definitions.with_manifest(tool, definition)
        known = listing(sorted(tool.name for tool in self.in_python.values()))
        raise ValueError(
            f"no function is named {name} (there are: {known}). Or give `native`, `http` or `command`."
        )


def _is_private(name: str) -> bool:
    return name.startswith("_")


def load(folder: str) -> list[Tool]:
    # What a file prints as it loads must not mix with a command's own output, such as a token.
    with redirect_stdout(sys.stderr):
        return _Loader(Path(folder).expanduser().resolve()).all()
