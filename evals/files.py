"""Cases from YAML files. A mistake is reported with its file, line and cause, before anything runs."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from agent.tools import registry
from agent.tools.tool import BUILT_IN
from core.errors import listing
from core.text import quote, shorten
from evals.case import Case
from incidents.loading.common import check_each
from integrations.files.documents import Block, parse_yaml
from integrations.files.text import FileError, read_text

SHIPPED = Path(__file__).parent / "cases"
SUFFIXES = (".yaml", ".yml")


def load(paths: Iterable[Path]) -> list[Case]:
    found = {file.resolve(): file for files in check_each(paths, _files, "paths") for file in files}
    files_by_name: dict[str, Path] = {}

    def read(file: Path) -> list[Case]:
        cases = []
        for document in parse_yaml(file, read_text(file)):
            case = _case(file, document)
            if case.name in files_by_name:
                cause = f"the name {case.name} is already used in {files_by_name[case.name]}."
                raise FileError(file, cause, line=document.lines["name"])
            files_by_name[case.name] = file
            cases.append(case)
        if not cases:
            raise FileError(file, "there is no case in it.")
        return cases

    return [case for cases in check_each(found.values(), read, "files") for case in cases]


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    visible = (file for file in path.rglob("*") if "/." not in f"/{file.relative_to(path).as_posix()}")
    if files := sorted(file for file in visible if file.suffix.lower() in SUFFIXES):
        return files
    raise FileError(path, f"found no cases. Their files end in {' or '.join(SUFFIXES)}.")


def _case(file: Path, document: Any) -> Case:
    if not isinstance(document, Block):
        raise FileError(
            file, "a case is a mapping with name, services, messages and expect. Put --- between two."
        )
    try:
        case = Case.model_validate(
            {key: value for key, value in document.items() if not key.startswith("x-")}
        )
    except ValidationError as error:
        # A misspelt key also shows as a missing one, and the unknown key is the more useful message.
        first = min(error.errors(), key=lambda finding: finding["type"] != "extra_forbidden")
        raised = first.get("ctx", {}).get("error")
        place = [*first["loc"], *getattr(raised, "place", ())]
        cause = "unknown key" if first["type"] == "extra_forbidden" else str(raised or first["msg"])
        raise _error(file, document, place, cause, getattr(raised, "offset", None)) from None
    tools = sorted(name for name, tool in registry.tools.items() if tool.source == BUILT_IN)
    for name in (name for step in case.expect.tools for name in step.split("|")):
        if name.strip() not in tools:
            raise _error(file, document, ["expect", "tools"], f"{quote(name)} is not one of {listing(tools)}")
    return case


def _error(
    file: Path, document: Block, place: Sequence[str | int], cause: str, offset: int | None = None
) -> FileError:
    line, value = document.line, document
    for key in place:
        if isinstance(value, Block) and key in value:
            line, value = value.lines[str(key)], value[str(key)]
        elif isinstance(value, list) and isinstance(key, int):
            value = value[key]
            line = getattr(value, "line", line)
    if offset is not None and "\n" in str(value):  # a block of text starts on the line after its key
        line += 1 + offset
    keys = ".".join(key for key in place if isinstance(key, str) and key != "[key]")
    return FileError(file, f"{shorten(keys, 100)}: {cause}.", line=line)


class _Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", data, style="|" if "\n" in data else None)


_Dumper.add_representer(str, _Dumper.represent_str)


def save(document: dict[str, Any], folder: Path) -> None:
    """Writes a generated case as a person would have. It never replaces a file, which may have been edited."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / f"{document['name']}.yaml").open("x", encoding="utf-8") as file:
        yaml.dump(document, file, _Dumper, sort_keys=False, allow_unicode=True, width=120)
