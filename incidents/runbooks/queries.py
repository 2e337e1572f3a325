"""Runbooks are the same for everyone who may read, so these take no person."""

from pydantic import BaseModel

from core.errors import NotFound, listing
from core.text import quote, storable
from incidents.models import Runbook
from incidents.runbooks import names, passages, ranking
from integrations.files.rows import fold

MAX_SECTIONS = 100
MAX_MATCHES = 20
SUGGESTIONS = 5


class Match(BaseModel):
    slug: str
    title: str
    path: str
    excerpt: str
    section: str | None = None  # where the excerpt stands


class RunbookRecord(BaseModel):
    slug: str
    title: str
    path: str
    body: str
    sections: list[str]
    truncated: bool


def find(slug: str) -> Runbook | None:
    """By its slug, its path, the end of either, or a link to where it is published."""
    if not slug.strip():
        return None
    if exact := Runbook.objects.filter(slug=storable(slug).strip().lower()).first():
        return exact
    meant = names.best_match(slug, Runbook.objects.values_list("slug", flat=True))
    return Runbook.objects.filter(slug=meant).first() if meant else None


def runbook(slug: str) -> Runbook:
    if found := find(slug):
        return found
    closest = _ranked(ranking.query_terms(slug))[:SUGGESTIONS]
    others = Runbook.objects.exclude(slug__in=closest).values_list("slug", flat=True)
    raise NotFound(f"There is no runbook {quote(slug)}. Runbooks: {listing([*closest, *others])}.")


def _ranked(wanted: list[str]) -> list[str]:
    counts = dict(Runbook.objects.order_by().values_list("slug", "words__counts"))
    # Rows that `seconder load` did not write have not been counted.
    for each in Runbook.objects.filter(words=None):
        counts[each.slug] = ranking.count_words(each.slug, each.title, each.body)
    return ranking.rank(wanted, counts)


def search(query: str, limit: int = 3) -> list[Match]:
    """The best first. The query is words, never syntax, so an alert's text can be pasted as it is."""
    wanted = ranking.query_terms(query)
    best = _ranked(wanted)[: min(max(limit, 0), MAX_MATCHES)]
    matches = []
    for each in sorted(Runbook.objects.filter(slug__in=best), key=lambda each: best.index(each.slug)):
        text, section = passages.excerpt(each.body, wanted)
        matches.append(Match(slug=each.slug, title=each.title, path=each.path, excerpt=text, section=section))
    return matches


def read(slug: str, section: str | None = None) -> RunbookRecord:
    """The runbook's opening, or one of its sections."""
    found = runbook(slug)
    named = passages.by_name(found.body)
    sections = list(named)
    passage = passages.opening(found.body)
    if section and section.strip():
        name = section if section in named else {fold(name): name for name in named}.get(fold(section))
        if name is None:
            raise NotFound(f"{found.slug} has no section {quote(section)}. Sections: {listing(named)}.")
        passage = named[name]
        if len(sections) > MAX_SECTIONS:  # so that reading on reveals the rest
            sections = sections[sections.index(name) :]
    return RunbookRecord(
        slug=found.slug,
        title=found.title,
        path=found.path,
        body=passage.text,
        sections=sections[:MAX_SECTIONS],
        truncated=passage.cut,
    )
