"""Grouping messages that one statement in a program wrote.

First, whatever looks like a value is masked. Then shapes that differ in one word are merged, but only where
that word takes many values, and never over a word that says what happened: "job failed" must not hide among
"job queued", "job ready" and "job done".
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
    rf"\b(?:(?:(?:{_DAY}),? (?:\d\d? )?)?(?:{_MONTH}) {{1,2}}\d[\d: ]{{0,20}}(?:[A-Z]{{3,4}} \d{{4}}|(?<=\d))"
    r"|[a-z]{2,10}://[^\s\"'<>\])]++"
    r"|[A-Za-z]:\\[^\s\"',]*+"
    r"|(?:[0-9a-fA-F]{2}:){5}[0-9a-fA-F:]++"
    r"|(?<!\.)\d[\d.]{0,20} ?(?:[KMGT]i?B|kB|B|bytes|ms|secs?|seconds?)\b)"
    r"|\?[\w%.-]++=[^\s\"']*+"
)
_PART = re.compile(r"(?:[^\s=:,;|()\[\]{}<>\"'#.]|(?<!\.)\.(?!\.))++")
_PUBLIC_HOST = r"^(?:[a-z-]++\.)+(?:com|net|org|edu|gov)\.?$|^(?:[a-z-]++\.){2,}[a-z]{2}\.?$"
_VALUE = re.compile(rf"\d|^[.~]?/.|/[^/]*+/|@|^[a-f]{{8,}}$|^(?:true|false|null)$|{_PUBLIC_HOST}")
_RUN = re.compile(r"<?<\*>(?:[ ,:;|#]*+<\*>| ?\(<\*>\))*")
_WORD = re.compile(r"[^\s=]+(?:= ?)?|=")
# A server error is a number, but no mere value.
_SERVER_ERROR = re.compile(r"(\b(?i:status|status_code|http)[=: ]{1,2}|\" )5\d\d\b(?!\.\d)")
_SERVER_ERROR_MARK = "\0"  # survives masking, and cannot occur in a record
# Faults and verbs say what happened, so they are never taken for values.
_EVENT = re.compile(
    r"(?i)fail|error|exception|refus|denied|reject|timeout|timed|crash|kill|abort|unavailable|unreachable"
    r"|unhealthy|expired|corrupt|exhaust|\bdown\b|\blost\b|\bfull\b|\0|[a-z]{4}(?:ed|ing)\b"
)


def shape(message: str) -> Shape:
    """The message's words, with values masked. A list of values counts as one."""
    text = _PHRASES.sub(ANY, _SERVER_ERROR.sub(rf"\1{_SERVER_ERROR_MARK}", message))
    text = " ".join(map(_mask, text.split(None, MAX_WORDS)[:MAX_WORDS]))
    return tuple(_WORD.findall(_RUN.sub(ANY, text))[:MAX_WORDS])


@lru_cache(maxsize=4096)
def _mask(word: str) -> str:
    return _PART.sub(lambda part: ANY if _VALUE.search(part[0]) else part[0], word)


def generalize(shapes: Iterable[Shape]) -> dict[Shape, Shape]:
    """Each shape's pattern."""
    by_length: dict[int, dict[Shape, Shape]] = defaultdict(dict)
    for each in shapes:
        by_length[len(each)][each] = each
    for length, patterns in by_length.items():
        if _merge_each_place(patterns, length):
            _merge_each_place(patterns, length)  # a merge further on can make an earlier one possible
    return {each: its for patterns in by_length.values() for each, its in patterns.items()}


def _merge_each_place(patterns: dict[Shape, Shape], length: int) -> bool:
    """Updates the patterns, and says whether any changed."""
    changed, distinct = False, set(patterns.values())
    for place in range(length):
        if merged := _merge_at(place, distinct):
            patterns |= {each: merged.get(its, its) for each, its in patterns.items()}
            changed, distinct = True, set(patterns.values())
    return changed


def _merge_at(place: int, shapes: set[Shape]) -> dict[Shape, Shape]:
    alike: dict[Shape, list[Shape]] = defaultdict(list)
    for each in shapes:
        alike[each[:place] + each[place + 1 :]].append(each)
    merged: dict[Shape, Shape] = {}
    for rest, candidates in alike.items():
        if len(candidates) > 1:
            pattern = (*rest[:place], ANY, *rest[place:])
            group = [each for each in candidates if not _EVENT.search(each[place])]
            merged |= dict.fromkeys(group if _varies(pattern, group) else (), pattern)
    return merged


def _varies(pattern: Shape, group: list[Shape]) -> bool:
    fixed = sum(ANY not in word and any(map(str.isalpha, word)) for word in pattern)
    # Where a number or an id has stood, one other word is evidence enough: "user 1234", "user root".
    seen_as_value = pattern in group and fixed > MIN_FIXED_WORDS
    return seen_as_value or (len(group) >= MIN_VARIANTS and fixed >= MIN_FIXED_WORDS)


def render(pattern: Shape) -> str:
    return re.sub(r"(?<=\S=) ", "", " ".join(pattern)).replace(_SERVER_ERROR_MARK, "5xx")
