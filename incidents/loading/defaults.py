"""`defaults:` in the services file: what each service has unless it says otherwise."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from integrations.files.documents import Block
from integrations.files.rows import Row
from integrations.files.text import MAX_FILE_BYTES, MEGABYTE

# A section has one of these ways. A service that names one gets none of the others, nor what goes with them.
WAYS = {"command": ("cwd", "env"), "url": (), "http": (), "kubernetes": (), "files": (), "loki": ()}

_PLACEHOLDER = re.compile(r"\$\$service|\$\{service\}|\$service(\w*)")
# PromQL and LogQL: a comment; or a string, with the operator that makes it a regular expression; or other text.
_TOKEN = re.compile(
    r"""\#.*|(?P<regex>(?:[=!|]~|\bregexp)\s*)?(?P<string>"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`[^`]*`)"""
    r"""|(?P<bare>(?<![\w:])[\w:]*\$(?:\$?service|\{service\})\w*)"""
)

Keys = tuple[str, ...]


def check(defaults: Row, services: int) -> None:
    for key in ("name", "previous_names"):
        if key in defaults.values:
            raise defaults.error(f"{key} is a service's own, so it cannot stand in `defaults`.", key)
    if len(str(defaults.values)) * services > MAX_FILE_BYTES:
        limit = MAX_FILE_BYTES // MEGABYTE
        raise defaults.error(f"with `defaults` in each service, the file is over the limit of {limit} MB.")


def apply(defaults: Row, row: Row, name: str) -> Row:
    """The row with the defaults filled in. Each key keeps the line on which it is written."""
    merged = _Merger(defaults, name).merge(_block(defaults), _block(row), ())
    result = replace(row, values=merged, lines=merged.lines, remark=f" (Service {name}.)")
    if "depends_on" not in row.values:  # the service on which all depend does not depend on itself
        merged["depends_on"] = [other for other in result.names("depends_on") if other != name]
    return result


def _block(row: Row) -> Block:
    block = Block(row.line or 0)
    block.update(row.values)
    block.lines.update(row.lines or {})
    return block


def _line(block: Mapping[str, Any], key: str) -> int:
    """0 in JSON, which keeps no lines."""
    return block.lines.get(key, 0) if isinstance(block, Block) else 0


class _Merger:
    def __init__(self, defaults: Row, name: str) -> None:
        self.defaults, self.name = defaults, name

    def merge(self, default: Mapping[str, Any], own: Mapping[str, Any], at: Keys) -> Block:
        merged = Block(0)
        unwanted = set()
        if len(at) == 1 and at != ("metrics",) and any(own.get(way) for way in WAYS):
            unwanted = {key for way, with_it in WAYS.items() if not own.get(way) for key in (way, *with_it)}
        for key, value in default.items():
            if key not in own and key not in unwanted:
                merged.lines[key] = _line(default, key)
                merged[key] = self.fill(value, (*at, key), merged.lines[key])
        for key, value in own.items():
            # A metric and an HTTP call are taken whole: a default's token must not go to another address.
            whole = at == ("metrics",) or key == "http"
            if isinstance(value, dict) and isinstance(default.get(key), dict) and not whole:
                value = self.merge(default[key], value, (*at, key))
            if value is not None or key not in default or not at:
                merged[key], merged.lines[key] = value, _line(own, key)
        return merged

    def fill(self, value: Any, at: Keys, line: int) -> Any:
        if isinstance(value, dict):
            return self.merge(value, {}, at)
        if isinstance(value, list):
            return [self.fill(item, at, line) for item in value]
        if not isinstance(value, str):
            return value
        try:
            if at[0] == "metrics" or at == ("logs", "loki"):
                return _TOKEN.sub(self.in_query, value)
            return _substitute(value, self.name)
        except ValueError as error:
            raise replace(self.defaults, line=line).error(f"{'.'.join(at)}: {error}") from None

    def in_query(self, token: re.Match[str]) -> str:
        """Of the characters that a name may have, a dot means more in a pattern, and `.` and `-` outside a string."""
        text = _substitute(token[0], self.name.replace(".", "[.]") if token["regex"] else self.name)
        if token["bare"] and not re.fullmatch(r"[A-Za-z_:][\w:]*", text):
            raise ValueError(
                f"outside quotes, {text} is no metric's name. Write it in quotes, as in "
                f'{{__name__="${{service}}_total"}}, or give {self.name} a query of its own.'
            )
        return text


def _substitute(text: str, name: str) -> str:
    def replacement(found: re.Match[str]) -> str:
        if found[1]:
            raise ValueError(
                f"{found[0]} is unclear. Write ${{service}}{found[1]} for the name, or ${found[0]} to keep it."
            )
        return "$service" if found[0] == "$$service" else name

    return _PLACEHOLDER.sub(replacement, text)
