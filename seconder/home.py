"""The first page: what is broken, and what waits for a signature."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from accounts.queries import signed_in
from approvals import queries as proposals
from core.paging import PAGE_SIZE
from incidents import queries


@require_safe
def home(request: HttpRequest) -> HttpResponse:
    user = signed_in(request)
    context = {
        "incidents": queries.open_incidents(user)[:PAGE_SIZE],
        "services": sorted(
            queries.services(user), key=lambda service: queries.WORST_FIRST.index(service.status)
        ),
        "proposals": proposals.waiting(user)[:PAGE_SIZE],
    }
    return render(request, "home.html", context)
