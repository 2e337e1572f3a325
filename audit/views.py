from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from audit import chain, queries
from core.paging import filtered, paginate

MAX_STORY = 100


@require_safe
def entry_list(request: HttpRequest) -> HttpResponse:
    filters = queries.EntryFilter(request.GET, queries.entries(request.user))
    page = paginate(request, filtered(filters), "-seq") if filters.is_valid() else None
    return render(request, "audit/list.html", {"filters": filters.form, "page": page})


@require_safe
def entry_detail(request: HttpRequest, seq: int) -> HttpResponse:
    entry = queries.entry(request.user, seq)
    story = queries.entries(request.user).filter(proposal=entry.proposal).order_by("seq")[:MAX_STORY]
    context = {
        "entry": entry,
        "story": story if entry.proposal else [],
        "matches_hash": entry.hash == chain.hash_of(entry),
    }
    return render(request, "audit/detail.html", context)
