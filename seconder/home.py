"""The first page: what is broken, and what waits for me."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from accounts.queries import signed_in
from agent.chat import suggestions
from approvals.review import inbox
from incidents import overview, queries
from seconder import checklist

INCIDENTS_SHOWN = 10
PROPOSALS_SHOWN = 3


@require_safe
def home(request: HttpRequest) -> HttpResponse:
    user = signed_in(request)
    shown = queries.by_whose(user, INCIDENTS_SHOWN)
    context = {
        "overview": overview.build(user),
        "incidents": shown,
        "incidents_shown": sum(map(len, shown.values())),
        "awaiting": inbox.awaiting(user, shown=PROPOSALS_SHOWN),
        "suggestions": suggestions.in_general(user) if user.is_engineer else [],
        "checklist": checklist.unfinished(user),
    }
    return render(request, "home.html", context)
