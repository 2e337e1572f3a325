"""How a path, a name or a link becomes a slug."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import takewhile
from urllib.parse import unquote

from core.text import storable

SUFFIXES = (".md", ".markdown", ".mdx")
FOLDER_PAGES = ("readme", "index", "_index")
MAX_REFERENCE = 2000

_SUFFIX = re.compile(r"\.(?:md|markdown|mdx|html?)$")
# Notion ends the name of each exported page, and each link to one, with the page's id.
_PAGE_ID = re.compile(r"(?:^|[ -])([0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12})$")
_PEEK = re.compile(r"[?&]p=([0-9a-f]{32})\b")  # a page that is open over its database


def slug_of(path: str) -> str:
    # macOS writes an accented letter as two characters, and a keyboard as one.
    return _SUFFIX.sub("", unicodedata.normalize("NFC", storable(path)).lower())


def without_id(name: str) -> str:
    return _PAGE_ID.sub("", name) or name


def _page_id(path: str) -> str:
    found = _PAGE_ID.search(path.rpartition("/")[2])
    return found[1].replace("-", "") if found else ""


def best_match(reference: str, slugs: Iterable[str]) -> str | None:
    """The one slug that a loosely written name or a link means, or None.

    Either may have more folders in front than the other. The longest shared ending wins; a tie is no answer.
    """
    reference = reference.strip()[:MAX_REFERENCE]
    link = re.match(r"[a-zA-Z]+://[^/?#]*([^?#]*)", reference)
    path = unquote(link[1] if link else reference.partition("#")[0])
    path = slug_of(path.replace("\\", "/").rstrip("/"))
    wanted = _parts(path)
    known = {slug: _parts(slug) for slug in slugs}
    if page := peek[1] if (peek := _PEEK.search(reference)) else _page_id(path):
        # An id outlasts a change of title, and tells apart pages that share one.
        same = [slug for slug in known if _page_id(slug) == page]
        if len(same) == 1:
            return same[0]
        known = {slug: parts for slug, parts in known.items() if _page_id(slug) in ("", page)}
    folders = {folder for parts in known.values() for folder in parts[:-1]}
    scores: dict[str, tuple[int, bool, bool]] = {}
    for slug, parts in known.items():
        shared = len(list(takewhile(bool, map(str.__eq__, reversed(parts), reversed(wanted)))))
        agrees = shared == min(len(parts), len(wanted))
        # A site may arrange its pages otherwise, but a link into one team's folder never means another's.
        if shared and (agrees or (link and wanted[-shared - 1] not in folders)):
            scores[slug] = (shared, agrees, shared == len(parts))
    best = max(scores.values(), default=None)
    meant = [slug for slug, score in scores.items() if score == best]
    return meant[0] if len(meant) == 1 else None


def _parts(slug: str) -> list[str]:
    """A folder's own page goes by the folder's name, and `disk full` is `disk-full`."""
    parts = slug.split("/")
    if len(parts) > 1 and parts[-1] in FOLDER_PAGES:
        parts.pop()
    return [bare for part in parts if (bare := re.sub(r"[\s_.,:!?'’()-]", "", without_id(part)))]
