from typing import Any

from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.http import HttpRequest

from core.web.pages import error_page


class SignInRequired(LoginRequiredMiddleware):
    """Every view needs sign-in unless it says otherwise."""

    def handle_no_permission(self, request: HttpRequest, view_func: Any) -> Any:
        # Redirected, a form would lose what was typed, and htmx would put the sign-in page inside this one.
        if request.method == "POST" or request.headers.get("HX-Request"):
            return error_page(request, 401, "signed_out", "You are signed out. Nothing was changed.")
        return super().handle_no_permission(request, view_func)
