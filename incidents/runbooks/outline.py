"""A runbook's headings. The Markdown parser finds them, so that `# ` inside a code fence is not taken for one."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import groupby
from urllib.parse import quote

from markdown_it import MarkdownIt

from core.text import shorten

MAX_HEADING = 120

_BLOCKS = MarkdownIt("commonmark", {"html": False}).enable("table").disable("inline")
_INLINE = MarkdownIt("commonmark")
_HUGO_LINK = re.compile(r'\]\(\{\{[<%] ?(?:rel)?ref "([^"\n]{1,300})" ?[>%]\}\}')
_FOLD = re.compile(
    r"^ *+(?:</?(?:details(?: open)?|aside)> *+)?(?:<summary>(.{1,200})</summary>)? *$", re.MULTILINE
)
_COMMENT = re.compile(r"^ *<!--(?:(?!<!--).)*?-->", re.MULTILINE | re.DOTALL)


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


def readable(body: str) -> str:
    """Without comments, folds, Notion's callouts and Hugo's links, which would show as typed. Code is left alone."""
    blocks = (token.map for token in _BLOCKS.parse(body) if token.type in ("fence", "code_block"))
    code = {number for lines in blocks for number in range(*lines or [0])}
    pieces = []
    for is_code, run in groupby(enumerate(body.split("\n")), lambda line: line[0] in code):
        text = "\n".join(line for _, line in run)
        if not is_code:
            text = _HUGO_LINK.sub(lambda link: f"]({quote(link[1], '/#')}", _COMMENT.sub("", text))
            text = _FOLD.sub(lambda fold: f"**{fold[1].strip()}**\n" if fold[1] else "", text)
        pieces.append(text)
    return "\n".join(pieces)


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
