"""A runbook's headings. The Markdown parser finds them, so that `# ` inside a code fence is none."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from markdown_it import MarkdownIt
from markdown_it.token import Token

from core.text import shorten

MAX_HEADING = 120

_BLOCKS = MarkdownIt("commonmark", {"html": False}).enable("table").disable("inline")
_INLINE = MarkdownIt("commonmark")


@dataclass(frozen=True)
class Section:
    name: str  # unique in its runbook
    anchor: str
    level: int
    start: int  # lines, from zero
    text_start: int
    end: int  # with its subsections


def plain(markdown: str) -> str:
    """A line of Markdown as it reads."""
    tokens = _INLINE.parseInline(markdown)[0].children or []
    parts = (
        " " if "break" in token.type else token.content for token in tokens if token.type != "html_inline"
    )
    return " ".join("".join(parts).split())


def sections(body: str) -> list[Section]:
    found: list[Section] = []
    headings = list(_headings(_BLOCKS.parse(body)))
    seen: Counter[str] = Counter()
    for index, (name, level, (start, text_start)) in enumerate(headings):
        later = (headings[other] for other in range(index + 1, len(headings)))
        end = next((lines[0] for _, depth, lines in later if depth <= level), body.count("\n") + 1)
        anchor = re.sub(r"[^\w -]", "", name.lower()).replace(" ", "-")  # as GitHub makes them
        repeats = seen[anchor]
        seen[anchor] += 1
        if repeats:
            name, anchor = f"{name} ({repeats + 1})", f"{anchor}-{repeats}"
        found.append(Section(name, anchor, level, start, text_start, end))
    return found


def _headings(tokens: Sequence[Token]) -> Iterator[tuple[str, int, list[int]]]:
    for index, token in enumerate(tokens):
        if token.type == "heading_open" and token.map and (name := plain(tokens[index + 1].content)):
            yield shorten(name, MAX_HEADING), int(token.tag[1]), token.map
