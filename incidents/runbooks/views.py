from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from accounts.queries import signed_in
from core.web.paging import paginate
from incidents.models import Runbook
from incidents.queries import require_reader
from incidents.runbooks import page, queries


@require_safe
def runbook_list(request: HttpRequest) -> HttpResponse:
    require_reader(signed_in(request))
    if query := request.GET.get("q", "").strip():
        matches = queries.search(query, queries.MAX_MATCHES)
        context = {"query": query, "matches": matches, "cut": len(matches) == queries.MAX_MATCHES}
        return render(request, "runbooks/list.html", context)
    rows = paginate(request, Runbook.objects.defer("body"), "slug")
    return render(request, "runbooks/list.html", {"page": rows})


@require_safe
def runbook_detail(request: HttpRequest, slug: str) -> HttpResponse:
    require_reader(signed_in(request))
    runbook = queries.runbook(slug)
    return render(request, "runbooks/detail.html", {"runbook": runbook, "rendered": page.render(runbook)})
