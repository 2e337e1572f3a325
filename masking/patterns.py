"""RE2 over a view of the text that has one byte for each character.

Given a `str`, RE2's binding encodes all of it on every call, which makes a loop of searches quadratic, and it
fails on lone surrogates. Offsets into the view are offsets into the text.

One search is linear, but a loop of them is not if a branch can read far ahead, fail, and leave a shorter one
to match. So unrelated shapes are separate patterns in a `PatternSet`, not branches of one.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import TypeAlias, cast

import re2

# RE2's binding has no types, and mirrors the standard library's interface.
Pattern: TypeAlias = re.Pattern[bytes]
Match: TypeAlias = re.Match[bytes]
Range: TypeAlias = tuple[int, int]

CONTEXT = 48
"""How many characters on either side of a match are read to judge it."""

_OPTIONS = re2.Options()
_OPTIONS.encoding = re2.Options.Encoding.LATIN1
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
_LAST_CYRILLIC = "\u052f"


def compile_pattern(source: str) -> Pattern:
    return cast(Pattern, re2.compile(source.encode("ascii"), _OPTIONS))


class PatternSet:
    """Many patterns, for the price of one pass over a text that matches none."""

    def __init__(self, *sources: str) -> None:
        self._patterns = [compile_pattern(source) for source in sources]
        self._set = re2.Set.SearchSet(_OPTIONS)
        for pattern in self._patterns:
            self._set.Add(pattern.pattern)
        self._set.Compile()

    def present(self, view: bytes) -> list[int]:
        """The positions, among the sources, of the patterns that occur in `view`."""
        return sorted(self._set.Match(view) or ())

    def finditer(self, view: bytes) -> Iterator[tuple[int, Match]]:
        for index in self.present(view):
            for match in self._patterns[index].finditer(view):
                yield index, match


def narrow(text: str) -> bytes:
    r"""The view: ASCII as it is, and its wide forms as ASCII; European letters as \xc0; the rest as \x80."""
    if not text.isascii():
        text = _NOT_ASCII.sub(lambda match: _narrow_character(match[0]), text)
    return text.encode("latin-1")


@lru_cache(maxsize=4096)
def _narrow_character(character: str) -> str:
    plain = unicodedata.normalize("NFKC", character)
    if len(plain) == 1 and plain.isascii():
        return plain
    if character in "\u2010\u2011\u2012":
        return "-"
    return "\xc0" if character <= _LAST_CYRILLIC and character.isalpha() else "\x80"


def blank_escapes(view: bytes) -> bytes:
    r"""`view` with spaces for `\n`, `\r` and `\t`, whose letter would otherwise join the next word."""
    return view.replace(rb"\n", b"  ").replace(rb"\r", b"  ").replace(rb"\t", b"  ")


def before(view: bytes, position: int) -> bytes:
    return view[max(0, position - CONTEXT) : position]


def after(view: bytes, position: int) -> bytes:
    return view[position : position + CONTEXT]


def replace_ranges(text: str, ranges: Iterable[Range], mask: str) -> str:
    """`text` with one `mask` for each run of ranges that overlap or touch."""
    parts: list[str] = []
    done = 0
    for start, end in sorted(ranges):
        if start > done or not parts:
            parts += text[done:start], mask
        done = max(done, end)
    return "".join(parts) + text[done:]
