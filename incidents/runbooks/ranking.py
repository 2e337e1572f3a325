"""BM25 over stemmed words and pairs of neighbours, computed here so that SQLite and PostgreSQL rank alike."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import pairwise

import snowballstemmer

K1, B = 1.2, 0.75  # BM25's usual constants
TITLE_WEIGHT = 3
PAIR_WEIGHT = 0.3
MAX_QUERY_CHARACTERS = 2000
MAX_QUERY_WORDS = 64

# Words such as `not`, `down` and `out` are kept: in an alert they are the point.
_FILLER = (
    "a an the of to in on for is are was be been has have had it its this that and or with by at as from"
)
_STOP_WORDS = frozenset(_FILLER.split())
# Chinese and Japanese put no space between words, so each character counts as one and pairs do the rest.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]{{1,60}}")
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")


@lru_cache(maxsize=100_000)
def _stems(word: str) -> tuple[str, ...]:
    """`DiskFull` gives `disk` and `full`."""
    bare = "".join(char for char in unicodedata.normalize("NFKD", word) if char.isalnum())
    parts = [part for part in _HUMP.sub(" ", bare).casefold().split() if part not in _STOP_WORDS]
    return tuple(snowballstemmer.stemmer("english").stemWords(parts))  # a stemmer is not thread-safe


def _words(text: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFC", text))


def terms(text: str) -> list[str]:
    return [stem for word in _words(text) for stem in _stems(word)]


def _unsplit(text: str) -> Iterator[str]:
    """So that `postgresql` finds `PostgreSQL`."""
    return (stem for word in _words(text) if len(_stems(word)) > 1 for stem in _stems(word.lower()))


def query_terms(query: str) -> list[str]:
    query = query[:MAX_QUERY_CHARACTERS]
    return [*terms(query), *_unsplit(query)][:MAX_QUERY_WORDS]


def count_words(name: str, title: str, body: str) -> str:
    """`LENGTH word=N word=N | word+word=N `: text, because finding a word in it takes no parsing."""
    heading, text = terms(title), terms(body)
    prominent = [*heading, *(term for term in terms(name) if term not in heading)]
    words = Counter(text + prominent * TITLE_WEIGHT)
    length = words.total()
    words.update([*_unsplit(body), *_unsplit(f"{name} {title}")])
    pairs = Counter(map("+".join, [*pairwise(text), *list(pairwise(heading)) * TITLE_WEIGHT]))
    listed = ("".join(f"{term}={count} " for term, count in counts.items()) for counts in (words, pairs))
    return f"{length} " + "| ".join(listed)


def _count(counts: str, term: str) -> int:
    start = counts.find(f" {term}=")
    return int(counts[start + len(term) + 2 : counts.index(" ", start + 1)]) if start >= 0 else 0


def rank(wanted: list[str], documents: Mapping[str, str]) -> list[str]:
    """The keys of the documents, as `count_words` gave them, that hold any of these terms; the best first."""
    words = {key: counts[: counts.index("|")] for key, counts in documents.items()}
    lengths = {key: int(counts[: counts.index(" ")]) for key, counts in words.items()}
    average = sum(lengths.values()) / max(len(lengths), 1) or 1
    scores = dict.fromkeys(documents, 0.0)

    def add(term: str, weight: float, among: Mapping[str, str]) -> set[str]:
        found = {key: count for key, counts in among.items() if (count := _count(counts, term))}
        rarity = math.log(1 + (len(documents) - len(found) + 0.5) / (len(found) + 0.5))
        for key, count in found.items():
            scores[key] += weight * rarity * count / (count + K1 * (1 - B + B * lengths[key] / average))
        return set(found)

    holders = {term: add(term, 1, words) for term in dict.fromkeys(wanted)}
    for first, second in dict.fromkeys(pairwise(wanted)):
        add(
            f"{first}+{second}",
            PAIR_WEIGHT,
            {key: documents[key] for key in holders[first] & holders[second]},
        )
    return sorted((key for key in scores if scores[key]), key=lambda key: (-scores[key], key))
