"""Signing in with a password, and a person's own account."""

from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash, views
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST

from accounts import login_throttle, tokens
from accounts.actions import after_password_change
from accounts.forms import ChangePasswordForm, SignInForm, TokenForm
from accounts.queries import signed_in
from audit.recording import audited
from core.web import live
from core.web.pages import posted, refusal_on
from core.web.paging import paginate


def sign_in_context(next_url: str) -> dict[str, str]:
    # At the public address, where the provider sends people back: the session cookie must be set there.
    start = settings.SECONDER_URL + reverse("sso") if settings.OIDC_ISSUER else ""
    return {"next": next_url, "provider_url": start, "provider_name": settings.OIDC_NAME}


class SignIn(views.LoginView):
    template_name = "accounts/sign_in.html"
    form_class = SignInForm

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        return super().get_context_data(**context) | sign_in_context(self.get_redirect_url())

    def form_valid(self, form: Any) -> HttpResponse:
        response = super().form_valid(form)
        login_throttle.remember_browser(response, form.get_user().username)
        return response

    def form_invalid(self, form: Any) -> Any:
        return form.with_retry_after(super().form_invalid(form))


class SignOut(views.LogoutView):
    def post(self, request: Any, *args: Any, **kwargs: Any) -> HttpResponse:
        topic = live.topic_of(request.user)
        response = super().post(request, *args, **kwargs)
        live.announce(topic)
        return response


class ChangePassword(views.PasswordChangeView):
    template_name = "form.html"
    form_class = ChangePasswordForm
    extra_context = {"title": "Change your password", "button": "Change password"}

    def get_form_kwargs(self) -> dict[str, Any]:
        return {**super().get_form_kwargs(), "request": self.request}

    def form_valid(self, form: Any) -> HttpResponse:
        user = form.save(commit=False)
        with audited():
            user.save(update_fields=["password"])  # alone, or it would undo a disabling made meanwhile
            after_password_change(user, actor=user.username)
        update_session_auth_hash(self.request, user)
        messages.success(self.request, "Your password is changed.")
        return redirect("account")

    def form_invalid(self, form: Any) -> Any:
        return form.with_retry_after(super().form_invalid(form))


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def account(request: HttpRequest) -> HttpResponse:
    user = signed_in(request)
    form, new_token = TokenForm(posted(request), user=user), ""
    if form.is_valid():
        with refusal_on(form):
            asked = form.cleaned_data
            # Shown in this reply and not after a redirect, so that it is never stored, even in a session.
            seed = asked["nonce"] and f"{request.session.session_key}:{asked['nonce']}"
            new_token = tokens.issue(
                asked["owner"], label=asked["label"], days=asked["days"], actor=str(user), seed=seed
            )
            form = TokenForm(None, user=user)
    page = paginate(request, tokens.managed_by(user), "-id")
    context = {"form": form, "new_token": new_token, "page": page, "provider_name": settings.OIDC_NAME}
    return render(request, "accounts/account.html", context, status=400 if form.errors else 200)


@require_POST
def revoke_token(request: HttpRequest, number: int) -> HttpResponse:
    user = signed_in(request)
    token = tokens.revoke(tokens.managed_by(user), number, actor=str(user))
    messages.success(request, f"Revoked {token}.")
    return redirect("account")
