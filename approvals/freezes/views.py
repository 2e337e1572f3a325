from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from accounts.queries import signed_in
from approvals import queries
from approvals.forms import FreezeForm
from approvals.freezes import freezing
from audit.recording import audited
from core.errors import NotFound
from core.web.pages import posted, refusal_on
from incidents.queries import services


@require_http_methods(["GET", "HEAD", "POST"])
def freezes(request: HttpRequest) -> HttpResponse:
    user = signed_in(request)
    form = FreezeForm(services(user), posted(request), initial=request.GET.dict())
    if form.is_valid():
        with refusal_on(form), audited():
            if not (freezing.may_freeze(user) and freezing.is_repeat(user=user, **form.cleaned_data)):
                freezing.freeze(user=user, **form.cleaned_data)
            return redirect("freezes")
    context = {
        "form": form,
        "may_freeze": freezing.may_freeze(user),
        "freezes": [(one, freezing.may_lift(user, one)) for one in queries.freezes(user)],
    }
    return render(request, "approvals/freezes.html", context)


@require_POST
def lift(request: HttpRequest, pk: int) -> HttpResponse:
    try:
        freezing.lift(pk, user=signed_in(request))
    except NotFound:
        messages.info(request, "That freeze is no longer in place.")
    return redirect("freezes")


@require_safe
def banners(request: HttpRequest) -> HttpResponse:
    """What an open page fetches again. Fetching the page itself would be costly, or repeat a POST's address."""
    return render(request, "approvals/parts/banners.html")
