"""A list of things, from CSV, JSON or YAML."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from integrations.excerpts import one_line
from integrations.files.delimited import parse_csv
from integrations.files.documents import Block, parse_json, parse_yaml
from integrations.files.nested import flatten
from integrations.files.rows import Layout, Row, Table, fold
from integrations.files.text import FileError

# What an API puts around its list.
_WRAPPERS = ("results", "data", "items", "result", "records", "issues")
_ANCHORS = ("x-", ".")


def parse_table(path: Path, text: str, layout: Layout) -> Table:
    # Copied from a chat or a wiki with its code fence. The line ends stay, to keep the numbering.
    if fenced := re.fullmatch(r"```\w*(\n.*\n)```", text.rstrip(), re.DOTALL):
        text = fenced[1]
    if not text.strip():
        raise FileError(path, "the file is empty.")
    match _format(path, text):
        case "json":
            return _table(path, parse_json(path, text), layout)
        case "yaml":
            return _table(path, parse_yaml(path, text), layout)
    return parse_csv(path, text, layout)


def _format(path: Path, text: str) -> str:
    suffixes = {
        ".json": "json",
        ".jsonl": "json",
        ".yaml": "yaml",
        ".yml": "yaml",
        ".csv": "csv",
        ".tsv": "csv",
    }
    if known := suffixes.get(path.suffix.lower()):
        return known
    if re.match(r"\s*[\[{]", text):
        return "json"
    return "yaml" if re.search(r"^ *- +\w+: ", text[:10_000], re.MULTILINE) else "csv"


def _table(path: Path, documents: list[Any], layout: Layout) -> Table:
    table = Table(path)
    match = cache(layout.match)

    def read(item: Any, number: int | None) -> Row:
        row = Row(path, {}, item.line) if isinstance(item, Block) else Row(path, {}, item=number)
        if not isinstance(item, dict):
            raise row.error(f"each entry needs keys, such as `{layout.required[0]}: …`.")
        given = flatten(item) if layout.nested else item
        try:
            columns = match(tuple(given))
        except ValueError as error:
            raise row.error(str(error)) from None
        row.values = layout.values((columns.get(key) or key, value) for key, value in given.items())
        if isinstance(item, Block):
            row.lines = {columns.get(key, key): line for key, line in item.lines.items()}
        table.headers |= columns
        table.extra.update((key, None) for key in given if key not in columns)
        return row

    for defaults in _take_defaults(path, documents) if layout.defaults else ():
        table.defaults = read(defaults, None)
    items = (item for document in documents for item in _items(path, document, layout))
    for number, item in enumerate(items, 1):
        if item is not None and item != {}:
            table.add(read(item, number))
    return table


def _take_defaults(path: Path, documents: list[Any]) -> Iterator[dict[str, Any]]:
    """Takes `defaults` out of the one document that has it."""
    mappings = (document for document in documents if isinstance(document, dict))
    places = [(document, key) for document in mappings for key in document if fold(key) == "defaults"]
    for count, (document, key) in enumerate(places):
        line = getattr(document, "lines", {}).get(key)
        if count:
            raise FileError(path, "`defaults` is given twice. It is for the whole file.", line=line)
        if not isinstance(defaults := document.pop(key) or {}, dict):
            raise FileError(path, "`defaults` needs keys, as an entry has.", line=line)
        yield defaults


def _items(path: Path, document: Any, layout: Layout) -> Iterator[Any]:
    """The entries of a bare list, of a list under the file's own noun, or a lone entry."""
    expected = f"expected a list of {layout.noun}, alone or under `{layout.noun}:`"
    if isinstance(document, dict):
        keys = {fold(key): key for key in document}
        if key := next((keys[name] for name in (layout.noun, *_WRAPPERS) if name in keys), None):
            _refuse_strays(path, document, key, layout)
            document = [] if document[key] is None else document[key]
        elif any(fold(name) in keys for name in (layout.required[0], *layout.columns[layout.required[0]])):
            document = [document]
        elif layout.defaults and all(key.startswith(_ANCHORS) for key in document):
            document = []
        else:
            raise FileError(path, f"{expected}, but found the keys: {one_line(', '.join(document))}.")
    if not isinstance(document, list):
        raise FileError(path, f"{expected}. In YAML each starts with `- {layout.required[0]}: …`.")
    yield from document


def _refuse_strays(path: Path, document: dict[str, Any], key: str, layout: Layout) -> None:
    """A key beside the list may be an entry's own, indented too little. `x-` keys hold YAML anchors."""
    for stray in document if layout.strict else ():
        if stray != key and not stray.startswith(_ANCHORS):
            cause = f"unknown key {one_line(stray, 80)!r} beside `{key}`. Indent it, or start it with `x-`."
            raise FileError(path, cause, line=getattr(document, "lines", {}).get(stray))
