"""Shortening a record so that what matters stays, and a secret in what stays can still be recognised."""

import re

MAX_TEXT_CHARS = 8000

_BREAKS = ("\n", " ", "\t", ",", ";", "&")
_LEAD_CHARS = 80  # how far before a secret its name may stand
_NAMES_SECRET = re.compile(r"(?i)pass|pwd|secret|token|key|auth|bearer|basic|cookie|credential")


def excerpt(text: str, query: str = "", limit: int = MAX_TEXT_CHARS, *, ending: int = 0) -> str:
    """The text's start, its last lines (where Python names the exception), and the first match.

    `ending` is the least room for the last lines, which a small limit would leave none.
    """
    if len(text) <= limit:
        return text
    share = limit // 4
    spans = [(0, _end_before(text, 0, 2 * share))]
    match = text.replace("İ", "I").lower().find(query.lower())  # only that letter grows in lower case
    if match >= 0 and match + len(query) > spans[0][1]:
        start = _start_before(text, match, share // 2)
        spans.append((start, _end_before(text, start, start + share)))
    if last_lines := text.find("\n", len(text) - max(share - 100, ending)) + 1:
        spans.append((last_lines, len(text)))
    parts, done = [], 0
    for start, end in spans:
        if start > done and text.rfind("-----BEGIN", 0, start) > text.rfind("-----END", 0, start):
            continue  # a private key is known by its first line
        if end > max(start, done):
            parts += [_mark(start - done), text[max(start, done) : end]]
            done = end
    return "".join([*parts, _mark(len(text) - done)]).strip()


def _mark(count: int) -> str:
    return f" [… {count:,} characters cut …] " if count > 0 else ""


def _end_before(text: str, start: int, end: int) -> int:
    """Between tokens, unless one token fills nearly all the room."""
    if end >= len(text):
        return len(text)
    line_end = text.rfind("\n", (start + end) // 2, end + 1)
    if line_end > 0:
        return line_end
    token_end = max(text.rfind(mark, start + 1, end + 1) for mark in _BREAKS)
    return token_end if token_end > 0 else end


def _start_before(text: str, match: int, room: int) -> int:
    """The line's start, or else a token's start that parts no secret from its name."""
    earliest = max(0, match - room)
    if line_start := text.rfind("\n", earliest, match) + 1:
        return line_start
    for place in range(earliest, match + 1):
        named = _NAMES_SECRET.search(text, max(0, place - _LEAD_CHARS), place)
        if not named and (place == match or text[place - 1] in _BREAKS):
            return place
    return len(text)
