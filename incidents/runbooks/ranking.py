"""BM25 over stemmed words, computed here so that SQLite and PostgreSQL rank alike."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import lru_cache

import snowballstemmer

from incidents.runbooks.outline import sections

K1 = 1.2
B = 0.75
TITLE_WEIGHT = 3


@lru_cache(maxsize=100_000)
def _stems(word: str) -> tuple[str, ...]:
    parts = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", word).casefold().split()
    return tuple(snowballstemmer.stemmer("english").stemWords(parts))


def terms(text: str) -> list[str]:
    return [stem for word in re.findall(r"[^\W_]{1,60}", text) for stem in _stems(word)]


def count_words(slug: str, title: str, body: str) -> str:
    counts = Counter(terms(body) + terms(f"{slug} {title}") * TITLE_WEIGHT)
    return f"{counts.total()} " + "".join(f"{term}={count} " for term, count in counts.items())


def rank(query: str, documents: Mapping[int, str]) -> list[int]:
    lengths = {key: int(counts[: counts.index(" ")]) for key, counts in documents.items()}
    average = sum(lengths.values()) / max(len(lengths), 1)
    scores: dict[int, float] = {}
    for term in dict.fromkeys(terms(query)):
        needle = f" {term}="
        found = {
            key: int(c[at + len(needle) : c.index(" ", at + 1)])
            for key, c in documents.items()
            if (at := c.find(needle)) >= 0
        }
        rarity = math.log(1 + (len(documents) - len(found) + 0.5) / (len(found) + 0.5))
        for key, count in found.items():
            scores[key] = scores.get(key, 0) + rarity * count / (
                count + K1 * (1 - B + B * lengths[key] / average)
            )
    return sorted(scores, key=lambda key: -scores[key])
