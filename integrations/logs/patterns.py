"""Grouping messages that one statement in a program wrote.

First, whatever looks like a value is masked. Then shapes that differ in one word are merged, but only where
that word takes many values: "connection refused" must never hide among "connection established".
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

ANY = "<*>"
MAX_WORDS = 80
MIN_VARIANTS = 4  # values that a word must take before it counts as a variable
MIN_FIXED_WORDS = 2  # that must remain beside it

Shape = tuple[str, ...]

_DAY = "Mon|Tue|Wed|Thu|Fri|Sat|Sun"
_MONTH = "Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec"
# Values that span several words, or hold the marks that otherwise part words.
_PHRASES = re.compile(
    rf"\b(?:(?:{_DAY}),? (?:\d\d? )?)?(?:{_MONTH}) +\d[\d: ]{{0,20}}(?:[A-Z]{{3,4}} \d{{4}}|(?<=\d))"
    r"|\b[a-z]{2,10}://[^\s\"'<>\])]++"
    r"|\b[A-Za-z]:\\[^\s\"',]*+"
    r"|\b(?:[0-9a-fA-F]{2}:){5}[0-9a-fA-F:]++"
    r"|(?<![\w.])\d[\d.]{0,20} ?(?:[KMGT]i?B|kB|B|bytes|ms|secs?|seconds?)\b"
)
_PART = re.compile(r"[^\s=:,;|()\[\]{}<>\"'#]+")
_VALUE = re.compile(r"\d|^[.~]{0,2}/.|/.*/|@|^[a-f]{8,}$|^(?:true|false|null)$|^[a-z-]+(?:\.[a-z-]+){2,}\.?$")
_STATUS = re.compile(r"(?i)(?:\b(?:status|status_code|http)[=: ]{1,2}|\" )([45])\d\d\b(?!\.\d)")
_RUN = re.compile(r"<\*>(?:[ ,:;|#]*+<\*>)+")
_WORD = re.compile(r"[^\s=]+=?|=")


def shape(message: str) -> Shape:
    """The message's words, with values masked. A list of values counts as one."""
    text = _PHRASES.sub(ANY, message)
    text = " ".join(_mask(word) for word in text.split(None, MAX_WORDS)[:MAX_WORDS])
    return tuple(_WORD.findall(_RUN.sub(ANY, text)))


@lru_cache(maxsize=8192)
def _mask(word: str) -> str:
    return _PART.sub(lambda part: ANY if _VALUE.search(part[0]) else part[0], word)


def generalize(shapes: Iterable[Shape]) -> dict[Shape, Shape]:
    """Each shape's pattern."""
    patterns = {each: each for each in shapes}
    by_length: dict[int, list[Shape]] = defaultdict(list)
    for each in patterns:
        by_length[len(each)].append(each)
    for length, members in by_length.items():
        for place in range(length):
            merged = _merge_at(place, {patterns[each] for each in members})
            patterns |= {each: merged[patterns[each]] for each in members if patterns[each] in merged}
    return patterns


def _merge_at(place: int, shapes: set[Shape]) -> dict[Shape, Shape]:
    alike: dict[Shape, list[Shape]] = defaultdict(list)
    for each in shapes:
        alike[(*each[:place], ANY, *each[place + 1 :])].append(each)
    return {each: pattern for pattern, group in alike.items() if _varies(pattern, group) for each in group}


def _varies(pattern: Shape, group: list[Shape]) -> bool:
    return len(group) >= MIN_VARIANTS and sum(ANY not in word for word in pattern) >= MIN_FIXED_WORDS


def render(pattern: Shape) -> str:
    return " ".join(pattern).replace("= ", "=")
