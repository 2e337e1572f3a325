"""Grouping messages that one statement in a program wrote.

First, whatever looks like a value is masked. Then shapes are merged that differ only in names (what is quoted,
dotted or assigned), or in one word that takes many values. They are never merged over a word that says what
happened: "job failed" must not hide among "job queued", "job ready" and "job done".
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise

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
    r"|(?<=[ =]\()(?=\))|(?<=[ =]\[)(?=\])"  # an empty value
)
_RULE = re.compile(r"([^\w\s])\1{3,}")  # a progress bar has any length
_PART = re.compile(r"(?>(?:[^\s=:,;|()\[\]{}<>\"'#.]|(?<!\.)\.(?!\.))+)")
_PUBLIC_HOST = r"^(?:[a-z-]++\.)+(?:com|net|org|edu|gov)\.?$|^(?:[a-z-]++\.){2,}[a-z]{2}\.?$"
_VALUE = re.compile(rf"\d|^[.~]?/.|/[^/]*+/|@|^[a-f]{{8,}}$|^(?:true|false|null)$|{_PUBLIC_HOST}")
_RUN = re.compile(r"""<?<\*>(?:(?:[ ,:;|#]*+|['"], ?['"])<\*>| ?\(<\*>\))*""")
_QUOTED = "|".join(rf"(?<!\w){mark}[^\s<={mark}]++(?: [^\s<={mark}]++){{1,2}}{mark}" for mark in "'\"")
# A word may end at = or a comma, and then holds the space that follows, if there is one.
_WORD = re.compile(rf"(?>(?:[^\s=,'\"]++|{_QUOTED}|['\"])+)(?:(?:=+|,) ?)?|(?:=+|,) ?")
_PUNCTUATION = re.compile(r"""([(\[{'"]*+)(.*?)([)\]}'",;:. ]*+)$""")
_NAME = re.compile(r"""['"].+['"]\W*$|(?!.*:$).*(?:\w\w[._]\w\w|\w-\w++-\w)""")
_STATE_KEY = re.compile(
    r"(?i)(?:state|status|result|outcome|health|reason|role|phase|action|event|msg|code|err|error)[=:]"
)
# A server error is a number, but no mere value.
_SERVER_ERROR = re.compile(r"(\b(?i:status|status_code|http)[=: ]{1,2}|\" )5\d\d\b(?!\.\d)")
_SERVER_ERROR_MARK = "\0"  # survives masking, and cannot occur in a record
# Faults and verbs say what happened, so they are never taken for values.
_FAULT = re.compile(
    r"(?i)fail|error|exception|refus|denied|reject|timeout|timed|crash|kill|abort|unavailable|unreachable"
    r"|unhealthy|expired|corrupt|exhaust|\bdown\b|\blost\b|\bfull\b|\0"
)
_EVENT = re.compile(rf"{_FAULT.pattern}|^\W*+[a-z]{{4,}}(?:ed|ing)\W*+$")


def shape(message: str) -> Shape:
    """The message's words, with values masked. A list of values counts as one."""
    text = _PHRASES.sub(ANY, _SERVER_ERROR.sub(rf"\1{_SERVER_ERROR_MARK}", message))
    text = " ".join(map(_mask, text.split(None, MAX_WORDS)[:MAX_WORDS]))
    return tuple(_WORD.findall(_RUN.sub(ANY, text))[:MAX_WORDS])


@lru_cache(maxsize=4096)
def _mask(word: str) -> str:
    return _PART.sub(lambda part: ANY if _VALUE.search(part[0]) else part[0], _RULE.sub(r"\1\1\1", word))


@lru_cache(maxsize=4096)
def _blank(word: str) -> str:
    """The word as a variable, in the punctuation that it had."""
    return _PUNCTUATION.sub(lambda found: f"{found[1]}{ANY}{found[3]}", word, count=1)


def generalize(shapes: Iterable[Shape]) -> dict[Shape, Shape]:
    """Each shape's pattern."""
    by_length: dict[int, dict[Shape, Shape]] = defaultdict(dict)
    for each, its in _merge_names(set(shapes)).items():
        by_length[len(each)][each] = its
    for length, patterns in by_length.items():
        if _merge_each_place(patterns, length):
            _merge_each_place(patterns, length)  # a merge further on can make an earlier one possible
    return {each: _one_for_a_list(its) for patterns in by_length.values() for each, its in patterns.items()}


def _merge_names(shapes: set[Shape]) -> dict[Shape, Shape]:
    """Two names are evidence enough, except in a fault, where what failed is news."""
    alike: dict[Shape, list[Shape]] = defaultdict(list)
    for each in shapes:
        alike[tuple(map(_without_name, ("", *each), each))].append(each)
    patterns = {each: each for each in shapes}
    for outline, group in alike.items():
        enough = len(group) >= MIN_VARIANTS or (len(group) > 1 and not _FAULT.search(" ".join(outline)))
        if enough and _fixed(outline) >= MIN_FIXED_WORDS:
            places = zip(outline, zip(*group, strict=True), strict=True)
            pattern = tuple(words[0] if len(set(words)) == 1 else blank for blank, words in places)
            patterns |= dict.fromkeys(group, pattern)
    return patterns


def _without_name(before: str, word: str) -> str:
    labelled = before.endswith("=") or (before.endswith(":") and word.rstrip().endswith((",", "]", "}")))
    if not labelled and (word.isalpha() or not _NAME.match(word)):
        return word
    kept = _FAULT.search(word) or _STATE_KEY.search(before) or word.rstrip().endswith("=")
    return word if kept else _blank(word)


def _one_for_a_list(pattern: Shape) -> Shape:
    pairs = pairwise((*pattern, ""))
    return tuple(word for word, after in pairs if not word.rstrip(", ") == after.rstrip(", ") == ANY)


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
    groups: dict[Shape, list[Shape]] = defaultdict(list)
    for rest, candidates in alike.items():
        for each in candidates if len(candidates) > 1 else ():
            if not _EVENT.search(each[place]):
                groups[*rest[:place], _blank(each[place]), *rest[place:]].append(each)
    return {each: its for its, group in groups.items() if _varies(its, group) for each in group}


def _fixed(pattern: Shape) -> int:
    return sum(ANY not in word and any(map(str.isalpha, word)) for word in pattern)


def _varies(pattern: Shape, group: list[Shape]) -> bool:
    fixed = _fixed(pattern)
    # Where a number or an id has stood, one other word is evidence enough: "user 1234", "user root".
    seen_as_value = pattern in group and fixed > MIN_FIXED_WORDS
    return seen_as_value or (len(group) >= MIN_VARIANTS and fixed >= MIN_FIXED_WORDS)


def render(pattern: Shape) -> str:
    return re.sub(r"(?<=[=,]) ", "", " ".join(pattern)).replace(_SERVER_ERROR_MARK, "5xx")
