from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from accounts.queries import signed_in
from core.paging import paginate
from incidents.models import Runbook
from incidents.queries import require_reader
from incidents.runbooks import queries


@require_safe
def runbook_list(request: HttpRequest) -> HttpResponse:
    require_reader(signed_in(request))
    return render(request, "runbooks/list.html", {"page": paginate(request, Runbook.objects.all(), "slug")})


@require_safe
def runbook_detail(request: HttpRequest, slug: str) -> HttpResponse:
    require_reader(signed_in(request))
    return render(request, "runbooks/detail.html", {"runbook": queries.runbook(slug)})
