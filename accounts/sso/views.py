import time
from dataclasses import asdict
from datetime import timedelta

from django.conf import settings
from django.contrib import auth
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.signals import user_login_failed
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_http_methods

from accounts import login_throttle
from accounts.forms import SignInForm
from accounts.models import User
from accounts.sso import people, provider
from accounts.views import sign_in_context
from core.errors import Forbidden, Refusal
from core.web.pages import mark_refused, refusal_on

NEWCOMER = "sso_newcomer"
CHOOSE_WITHIN_S = 600
MAX_NEXT_URL = 2000


def _refuse(request: HttpRequest, refusal: Refusal, next_url: str) -> HttpResponse:
    """The sign-in page, with the reason, and the password form ready."""
    mark_refused(request, refusal)
    context = {"form": SignInForm(request), "problem": refusal.detail, **sign_in_context(next_url)}
    return render(request, "accounts/sign_in.html", context, status=refusal.status)


def _sign_in(request: HttpRequest, user: User, next_url: str) -> HttpResponse:
    request.session.pop(NEWCOMER, None)
    auth.login(request, user)
    # The provider is asked only at sign-in, so this bounds how long a role outlives its group.
    request.session.set_expiry(timedelta(seconds=settings.OIDC_SESSION_S))
    response = HttpResponseRedirect(next_url or settings.LOGIN_REDIRECT_URL)
    login_throttle.remember_browser(response, user.username)
    return response


@login_not_required
@never_cache
@require_GET
def start(request: HttpRequest) -> HttpResponse:
    """Reached by a link: Chromium would block a form's redirect to the provider, under `form-action`."""
    provider.require_configured()
    next_url = request.GET.get("next", "")
    if len(next_url) > MAX_NEXT_URL or not url_has_allowed_host_and_scheme(next_url, request.get_host()):
        next_url = ""
    try:
        return HttpResponseRedirect(provider.begin(request, next_url))
    except Refusal as refusal:
        return _refuse(request, refusal, next_url)


@login_not_required
@never_cache
@require_GET
def callback(request: HttpRequest) -> HttpResponse:
    provider.require_configured()
    next_url, identity = provider.next_url_of(request) or "", None
    try:
        identity = provider.finish(request)
        user = people.admit(identity)
    except Refusal as refusal:
        if identity:
            name = str(people.account_of(identity) or "")
            user_login_failed.send(__name__, credentials={"username": name}, request=request)
        return _refuse(request, refusal, next_url)
    if user:
        return _sign_in(request, user, next_url)
    request.session.cycle_key()  # the session now proves something, so a planted key must not share it
    request.session[NEWCOMER] = [asdict(identity), next_url, time.time() + CHOOSE_WITHIN_S]
    return redirect("sso_first_time")


@login_not_required
@never_cache
@require_http_methods(["GET", "POST"])
def first_time(request: HttpRequest) -> HttpResponse:
    """Asks a newcomer whether they have an account, since nothing that the provider says can tell."""
    provider.require_configured()
    claims, next_url, until = request.session.get(NEWCOMER, [{}, "", 0])
    if time.time() > until:
        expired = Forbidden("stale_sign_in", "That sign-in is out of date. Start again.")
        return _refuse(request, expired, next_url)
    identity = provider.Identity(**claims)
    form = SignInForm(request, request.POST if "username" in request.POST else None)
    if form.is_valid():
        with refusal_on(form):
            return _sign_in(request, people.link(identity, form.get_user()), next_url)
    roles, teams = people.roles_of(identity), people.teams_of(identity)
    context = {"form": form, "identity": identity, "roles": roles, "teams": teams}
    try:
        if "create" in request.POST:
            return _sign_in(request, people.create(identity), next_url)
        context["name"] = people.name_for(identity)
    except Refusal as refusal:
        context["obstacle"] = refusal.detail
    return form.with_retry_after(render(request, "accounts/first_time.html", context))
