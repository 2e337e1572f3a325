from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from accounts.queries import signed_in
from incidents.alerts import watchdogs


@require_POST
def forget_watchdogs(request: HttpRequest) -> HttpResponse:
    watchdogs.forget_quiet(signed_in(request))
    return redirect("home")
