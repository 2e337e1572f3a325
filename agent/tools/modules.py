"""Imports the Python files of a team's folder, as modules that only they can see.

The folder is never on `sys.path`, so a file named `agent.py` or `redis.py` stands in for nothing. Its files are
read once, at start-up: what runs later is the code whose digest a proposal holds.
"""

import builtins
import hashlib
import importlib
import linecache
import sys
from collections.abc import Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import decode_source, find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from core.text import digest

PACKAGE = "seconder_team_tools"


class Modules(MetaPathFinder, Loader):
    def __init__(self, folder: Path, files: list[Path]) -> None:
        self.folder = folder
        self.sources = {self.name_of(path): (path, path.read_bytes()) for path in files}
        self.packages = {PACKAGE} | {
            self.name_of(folder / parent / "__init__.py")
            for path in files
            for parent in path.relative_to(folder).parents
        }
        self.digest = digest(
            {name: hashlib.sha256(code).hexdigest() for name, (_, code) in self.sources.items()}
        )

    def install(self) -> None:
        sys.meta_path[:] = [self, *(finder for finder in sys.meta_path if not isinstance(finder, Modules))]
        for name in [name for name in sys.modules if name.partition(".")[0] == PACKAGE]:
            del sys.modules[name]

    def name_of(self, path: Path) -> str:
        parts = path.relative_to(self.folder).with_suffix("").parts
        return ".".join([PACKAGE, *(part.replace(".", " ") for part in parts if part != "__init__")])

    def _has(self, name: str) -> bool:
        return name in self.sources or name in self.packages

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self, is_package=name in self.packages) if self._has(name) else None

    def exec_module(self, module: ModuleType) -> None:
        if module.__name__ in self.sources:
            path, source = self.sources[module.__name__]
            code = compile(source, path, "exec", dont_inherit=True)
            linecache.cache[str(path)] = (
                len(source),
                None,
                decode_source(source).splitlines(True),
                str(path),
            )
            vars(module).update(
                __file__=str(path), __builtins__={**vars(builtins), "__import__": self._import}
            )
            exec(code, vars(module))

    def _home(self, name: str, importer: str) -> str:
        """The package in which `name` is a sibling, or "". What is installed always comes first."""
        top = name.partition(".")[0]
        homes = [home for home in (importer, PACKAGE) if self._has(f"{home}.{top}")]
        return homes[0] if homes and top not in sys.modules and not find_spec(top) else ""

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Sequence[str] = (), level: int = 0
    ) -> ModuleType:
        if not level and (home := self._home(name, (globals or {}).get("__package__", PACKAGE))):
            globals, level = {"__package__": home}, 1
        return builtins.__import__(name, globals, locals, fromlist, level)

    def resolve(self, reference: str) -> Any:
        """What `module:name` or `module.name` stands for: something installed, or in the folder."""
        module, _, name = reference.rpartition(":" if ":" in reference else ".")
        if not module:
            raise ValueError("native: write it as module:name")
        home = self._home(module, PACKAGE)
        return getattr(importlib.import_module(f"{home}.{module}" if home else module), name)
