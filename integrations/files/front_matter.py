"""The block of settings that site generators keep at the top of a Markdown file."""

import re
import tomllib
from pathlib import Path
from typing import Any

from integrations.files.documents import parse_yaml
from integrations.files.text import FileError

# TOML's parser takes memory by the square of a dotted key's length, and a key stands on one line.
MAX_TOML_CHARACTERS = 64_000
MAX_DOTS_IN_A_LINE = 100

_FENCED = re.compile(r"\s*(---|\+\+\+)[ \t]*\n(.*?)^(?:\1|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)


def _check_toml(path: Path, block: str) -> None:
    if len(block) > MAX_TOML_CHARACTERS:
        raise FileError(path, f"its front matter is over the limit of {MAX_TOML_CHARACTERS:,} characters.")
    if any(line.count(".") > MAX_DOTS_IN_A_LINE for line in block.split("\n")):
        raise FileError(path, f"a line of its front matter is over the limit of {MAX_DOTS_IN_A_LINE} dots.")


def split_front_matter(path: Path, text: str) -> tuple[dict[str, Any], str]:
    """The settings, and the text after them. A block that cannot be read stays in the text."""
    fenced = _FENCED.match(text)
    if not fenced:
        return {}, text
    if fenced[1] == "+++":
        _check_toml(path, fenced[2])
    try:
        documents = [tomllib.loads(fenced[2])] if fenced[1] == "+++" else parse_yaml(path, fenced[2])
    except (FileError, ValueError, RecursionError):
        return {}, text
    if not fenced[2].strip():
        return {}, text[fenced.end() :]
    if not documents or not isinstance(documents[0], dict):  # prose between two rules
        return {}, text
    return {key.lower(): value for key, value in documents[0].items()}, text[fenced.end() :]
