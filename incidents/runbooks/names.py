"""How a path, a name or a link becomes a slug."""

import re
import unicodedata
from collections.abc import Iterable
from urllib.parse import unquote

from core.text import storable

SUFFIXES = (".md", ".markdown", ".mdx")
FOLDER_PAGES = ("readme", "index", "_index")
MAX_REFERENCE = 2000

_SUFFIX = re.compile(r"\.(?:md|markdown|mdx|html?)$")


def slug_of(path: str) -> str:
    # macOS writes an accented letter as two characters, and a keyboard as one.
    return _SUFFIX.sub("", unicodedata.normalize("NFC", storable(path)).lower())


def best_match(reference: str, slugs: Iterable[str]) -> str | None:
    """The one slug that a loosely written name or a link means, or None.

    Either may have more folders in front than the other. The longest shared ending wins; a tie is no answer.
    """
    reference = reference.strip()[:MAX_REFERENCE]
    if link := re.match(r"[a-zA-Z]+://[^/?#]*([^?#]*)", reference):
        reference = link[1]
    wanted = _parts(slug_of(unquote(reference.partition("#")[0]).replace("\\", "/").rstrip("/")))
    lengths: dict[str, int] = {}
    for slug in slugs:
        parts = _parts(slug)
        shared = min(len(parts), len(wanted))
        if shared and parts[-shared:] == wanted[-shared:]:
            lengths[slug] = 2 * shared + (len(parts) == shared)
    longest = max(lengths.values(), default=0)
    best = [slug for slug, length in lengths.items() if length == longest]
    return best[0] if len(best) == 1 else None


def _parts(slug: str) -> list[str]:
    """A folder's own page goes by the folder's name, and `disk full` is `disk-full`."""
    parts = slug.split("/")
    if len(parts) > 1 and parts[-1] in FOLDER_PAGES:
        parts.pop()
    return [bare for part in parts if (bare := re.sub(r"[\s_.-]", "", part))]
