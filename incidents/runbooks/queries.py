from core.errors import NotFound, listing
from core.text import quote, storable
from incidents.models import Runbook


def find(slug: str) -> Runbook | None:
    return Runbook.objects.filter(slug=storable(slug).strip().lower()).first()


def runbook(slug: str) -> Runbook:
    if found := find(slug):
        return found
    slugs = Runbook.objects.values_list("slug", flat=True)
    raise NotFound(f"There is no runbook {quote(slug)}. Runbooks: {listing(slugs)}.")
