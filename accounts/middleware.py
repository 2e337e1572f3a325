from typing import Any

from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.http import HttpRequest

from core.pages import error_page


class SignInRequired(LoginRequiredMiddleware):
    """Every view needs sign-in unless it says otherwise."""

    def handle_no_permission(self, request: HttpRequest, view_func: Any) -> Any:
        # Redirected, htmx would put the sign-in page inside this one, over what was being typed.
        if request.headers.get("HX-Request"):
            detail = "You are signed out. Sign in again in another tab, then come back: nothing here is lost."
            return error_page(request, 401, "signed_out", detail)
        return super().handle_no_permission(request, view_func)
