from typing import Any

from django.contrib import messages
from django.contrib.auth import views
from django.http import HttpResponse

from audit.recording import audited, record


class ChangePassword(views.PasswordChangeView):
    template_name = "form.html"
    extra_context = {"title": "Change your password", "button": "Change password"}
    success_url = "/"

    def form_valid(self, form: Any) -> HttpResponse:
        with audited():
            response = super().form_valid(form)
            record("user.password_set", actor=str(form.user), target=str(form.user))
        messages.success(self.request, "Your password is changed.")
        return response
