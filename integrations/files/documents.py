"""YAML and JSON as plain values. A repeated key is an error, since one of its values would be lost."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import yaml

from integrations.excerpts import one_line
from integrations.files.text import FileError, progress

MAX_DEPTH = 30
MAX_VALUES = 6_000_000  # the largest table, with twelve columns
MAX_DELIVERY_VALUES = 1_200_000  # in a webhook's body. 32 MB of Alertmanager's alerts hold 760,000
VALUES_PER_COLLECTION = 4  # a list or a mapping takes the memory of several values
MAX_ALIASED_VALUES = 1_000_000
MAX_ALIASED_CHARACTERS = 10_000_000

_TOO_DEEP = f"values are nested more than {MAX_DEPTH} deep, which is the limit."
_CURES = {
    "\t": "Indent with spaces, not tabs.",
    "\u00a0": "Replace the no-break space on or above this line with a plain one.",
    "": "Check the indentation, and quote text that holds `: `.",
}
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_WORDS = {
    **dict.fromkeys(["", "~", "null", "Null", "NULL"]),
    **dict.fromkeys(["true", "True", "TRUE"], True),
    **dict.fromkeys(["false", "False", "FALSE"], False),
}
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,17})(\.[0-9]+)?")


class Block(dict[str, Any]):
    """A YAML mapping that remembers where it and its keys stand."""

    __slots__ = ("line", "lines")

    def __init__(self, line: int) -> None:
        self.line = line
        self.lines: dict[str, int] = {}


class Decimal(float):
    """A number that is still `1.10` where text is wanted."""

    __slots__ = ("written",)
    written: str

    def __new__(cls, written: str) -> Self:
        number = super().__new__(cls, written)
        number.written = written
        return number

    def __str__(self) -> str:
        return self.written


def excess(text: str, max_values: int = MAX_VALUES) -> str:
    """Why JSON or YAML would take too much memory once parsed, or "". It counts punctuation, in strings too."""
    return _excess(text.count(","), text.count("{") + text.count("["), max_values)


def _excess(values: int, collections: int, max_values: int) -> str:
    if values > max_values:
        return f"there are over {max_values:,} values, which is the limit. Split it."
    if collections > (most := max_values // VALUES_PER_COLLECTION):
        return f"there are over {most:,} lists and mappings, which is the limit. Split it."
    return ""


def parse_yaml(path: Path, text: str) -> list[Any]:
    """Each document that holds something."""
    if cause := excess(text):
        raise FileError(path, cause)
    try:
        return _Builder(path, iter(progress(yaml.parse(text, _LOADER), "Reading", "values"))).documents()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        if "nesting depth" in str(error.problem):  # newer parsers stop before we can
            raise FileError(path, _TOO_DEEP, line=line) from None
        nearby = "".join(text.split("\n")[max(line - 2, 0) : line])
        cure = next(cure for sign, cure in _CURES.items() if sign in nearby)
        raise FileError(path, f"this is not valid YAML: {error.problem}. {cure}", line=line) from None
    except yaml.YAMLError:
        found = yaml.reader.Reader.NON_PRINTABLE.search(text)
        line = text.count("\n", 0, found.start() if found else 0) + 1
        raise FileError(path, "YAML does not allow the control character here.", line=line) from None


class _Builder:
    """Works from the parser's events, because PyYAML's own loader keeps no lines, drops repeated keys,
    has no limits, and reads `no` as false, `010` as 8 and `12:30` as 750."""

    def __init__(self, path: Path, events: Iterator[Any]) -> None:
        self.path = path
        self.events = events
        self.anchors: dict[str, tuple[Any, int, int, int]] = {}  # the value, its size, characters and height
        self.size = self.characters = self.collections = self.deepest = 0
        self.aliased = self.aliased_characters = 0

    def documents(self) -> list[Any]:
        found = [self.value(event, 1) for event in self.events if isinstance(event, yaml.NodeEvent)]
        return [document for document in found if document is not None]

    def refuse(self, event: Any, cause: str) -> FileError:
        return FileError(self.path, cause, line=event.start_mark.line + 1)

    def value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self.alias(event, depth)
        if depth > MAX_DEPTH:
            raise self.refuse(event, _TOO_DEEP)
        if event.tag not in (None, "!", "tag:yaml.org,2002:str"):
            raise self.refuse(
                event, f"the tag {one_line(event.tag, 60)} is not supported. Quote or remove it."
            )
        if cause := _excess(self.size, self.collections, MAX_VALUES):
            raise self.refuse(event, cause)
        size, characters, deepest = self.size, self.characters, self.deepest
        self.size, self.deepest = size + 1, depth
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            self.characters += len(event.value)
            value = event.value if event.style or event.tag else _plain(event.value)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self.value(child, depth + 1) for child in self.children()]
        else:
            value = self.block(event, depth)
        if event.anchor:
            self.anchors[event.anchor] = (
                value,
                self.size - size,
                self.characters - characters,
                self.deepest - depth,
            )
        self.deepest = max(self.deepest, deepest)
        return value

    def alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self.anchors:
            raise self.refuse(
                event, f"*{event.anchor} names no earlier anchor. Quote text that starts with *."
            )
        value, size, characters, height = self.anchors[event.anchor]
        self.size += size
        self.aliased += size
        self.characters += characters
        self.aliased_characters += characters
        self.deepest = max(self.deepest, depth + height)
        if self.aliased > MAX_ALIASED_VALUES:
            raise self.refuse(
                event, f"aliases repeat over {MAX_ALIASED_VALUES:,} values, which is the limit."
            )
        if self.aliased_characters > MAX_ALIASED_CHARACTERS:
            raise self.refuse(
                event, f"aliases repeat over {MAX_ALIASED_CHARACTERS:,} characters, which is the limit."
            )
        if self.deepest > MAX_DEPTH:
            raise self.refuse(event, _TOO_DEEP)
        return value

    def children(self) -> Iterator[Any]:
        self.collections += 1
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            yield event

    def block(self, start: Any, depth: int) -> Block:
        block = Block(start.start_mark.line + 1)
        for event in self.children():
            if not isinstance(event, yaml.ScalarEvent):
                raise self.refuse(event, "a key must be text. Quote a value that starts with { or [.")
            key: str = event.value
            self.characters += len(key)
            if key in block:
                raise self.refuse(event, f"{one_line(key, 80)!r} is already on line {block.lines[key]}.")
            block.lines[key] = event.start_mark.line + 1 if event.start_mark else block.line
            block[key] = self.value(next(self.events), depth + 1)
        merged = block.pop("<<", [])
        for other in merged if isinstance(merged, list) else [merged]:
            if not isinstance(other, Block):
                raise self.refuse(start, "`<<` takes a mapping, or a list of mappings.")
            for key, value in other.items():
                block.setdefault(key, value)
                block.lines.setdefault(key, other.lines[key])
        return block


def _plain(text: str) -> Any:
    if number := _NUMBER.fullmatch(text):
        return Decimal(text) if number[1] else int(text)
    return _WORDS.get(text, text)


def parse_json(path: Path, text: str) -> list[Any]:
    """Each value in the file: one, or one on each line."""
    if cause := excess(text):
        raise FileError(path, cause)

    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in pairs:
            if key in found:
                near = one_line(json.dumps(found), 80)
                raise FileError(path, f"the key {one_line(key, 80)!r} is repeated in {near}.")
            found[key] = value
        return found

    decoder = json.JSONDecoder(object_pairs_hook=unique, parse_float=Decimal, parse_constant=lambda _: None)
    values, end, visible = [], 0, re.compile(r"\S")
    try:
        while start := visible.search(text, end):
            value, end = decoder.raw_decode(text, start.start())
            values.append(value)
            if cause := _excess(len(values), 0, MAX_VALUES):  # these need no commas
                raise FileError(path, cause)
    except json.JSONDecodeError as error:
        cause = f"this is not valid JSON at column {error.colno}: {error.msg.removesuffix(' at')}."
        cause += " JSON allows no comments, and no comma after the last value."
        raise FileError(path, cause, line=error.lineno) from None
    except RecursionError:
        raise FileError(path, _TOO_DEEP) from None
    except ValueError:
        raise FileError(path, "a number has too many digits.") from None
    _check_depth(path, values)
    return values


def _check_depth(path: Path, level: list[Any]) -> None:
    for _ in range(MAX_DEPTH):
        nests = (item for item in level if isinstance(item, dict | list))
        level = [child for nest in nests for child in (nest.values() if isinstance(nest, dict) else nest)]
    if level:
        raise FileError(path, _TOO_DEEP)
