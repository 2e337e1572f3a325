"""Runbooks are the same for everyone who may read, so these take no person."""

from pydantic import BaseModel

from core.errors import NotFound, listing
from core.text import quote, shorten, storable
from incidents.models import Runbook
from incidents.runbooks import names, outline, ranking

MAX_BODY = 6000
MAX_SECTIONS = 100


class Match(BaseModel):
    slug: str
    title: str
    path: str
    excerpt: str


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
    slugs = Runbook.objects.values_list("slug", flat=True)
    raise NotFound(f"There is no runbook {quote(slug)}. Runbooks: {listing(slugs)}.")


def search(query: str, limit: int = 3) -> list[Match]:
    counts = dict(Runbook.objects.values_list("pk", "words__counts"))
    for each in Runbook.objects.filter(words=None):
        counts[each.pk] = ranking.count_words(each.slug, each.title, each.body)
    best = ranking.rank(query, counts)[:limit]
    found = Runbook.objects.in_bulk(best)
    return [
        Match(slug=r.slug, title=r.title, path=r.path, excerpt=shorten(r.body, 300))
        for r in map(found.__getitem__, best)
    ]


def read(slug: str, section: str | None = None) -> RunbookRecord:
    found = runbook(slug)
    sections = outline.sections(found.body)
    body = found.body
    if section:
        chosen = next((each for each in sections if each.name.lower() == section.strip().lower()), None)
        if not chosen:
            raise NotFound(
                f"{found.slug} has no section {quote(section)}. Sections: {listing(s.name for s in sections)}."
            )
        body = "\n".join(body.split("\n")[chosen.start : chosen.end])
    return RunbookRecord(
        slug=found.slug,
        title=found.title,
        path=found.path,
        body=body[:MAX_BODY],
        sections=[each.name for each in sections][:MAX_SECTIONS],
        truncated=len(body) > MAX_BODY,
    )
