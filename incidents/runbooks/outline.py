"""A runbook's headings. The Markdown parser finds them, so that `# ` inside a code fence is none."""

import re
from collections import Counter
from dataclasses import dataclass

from markdown_it import MarkdownIt

from core.text import shorten

MAX_HEADING = 120

_BLOCKS = MarkdownIt("commonmark", {"html": False}).enable("table").disable("inline")
_INLINE = MarkdownIt("commonmark")


@dataclass(frozen=True)
class Section:
    name: str  # unique in its runbook
    anchor: str
    level: int
    start: int  # the heading's line, from zero
    text_start: int
    text_end: int  # at the next heading
    end: int  # after its subsections


def plain(markdown: str) -> str:
    """Running Markdown as it reads, on one line."""
    tokens = _INLINE.parseInline(markdown)[0].children or []
    return " ".join("".join(" " if "break" in token.type else token.content for token in tokens).split())


def sections(body: str) -> list[Section]:
    tokens = _BLOCKS.parse(body)
    headings = [
        (plain(tokens[index + 1].content[:1000]) or "Untitled", int(token.tag[1]), token.map)
        for index, token in enumerate(tokens)
        if token.type == "heading_open" and token.map
    ]
    headings.append(("", 0, [body.count("\n") + 1]))  # ends every section
    found = []
    seen: Counter[str] = Counter()
    for index, (name, level, (start, text_start)) in enumerate(headings[:-1]):
        later = (headings[other] for other in range(index + 1, len(headings)))
        end = next(lines[0] for _, depth, lines in later if depth <= level)
        name = shorten(name, MAX_HEADING)
        anchor = re.sub(r"[^\w -]", "", name.lower()).replace(" ", "-")  # as GitHub makes them
        seen[anchor] += 1
        if seen[anchor] > 1:
            name, anchor = f"{name} ({seen[anchor]})", f"{anchor}-{seen[anchor] - 1}"
        found.append(Section(name, anchor, level, start, text_start, headings[index + 1][2][0], end))
    return found
