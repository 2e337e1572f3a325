import secrets
from typing import Any

from django import forms
from django.contrib.auth import forms as auth_forms
from django.contrib.auth.signals import user_login_failed
from django.core.exceptions import ValidationError
from django.db.models import Q
from django.db.models.functions import Lower
from django.http import HttpRequest, HttpResponse

from accounts import login_throttle, tokens
from accounts.models import Role, User
from accounts.queries import people
from core.text import storable


class ThrottledForm:
    """A form that checks a password, within the limit on wrong ones."""

    request: Any
    wait_s = 0

    def throttled(self, name: str, check: Any) -> Any:
        try:
            with login_throttle.counted(self.request, name):
                return check()
        except login_throttle.TooManyAttempts as refusal:
            self.wait_s = refusal.wait_s
            user_login_failed.send(__name__, credentials={"username": name}, request=self.request)
            raise ValidationError(refusal.detail) from None

    def with_retry_after(self, response: HttpResponse) -> HttpResponse:
        if self.wait_s:
            response.status_code = login_throttle.TooManyAttempts.status
            response["Retry-After"] = self.wait_s
        return response


class SignInForm(ThrottledForm, auth_forms.AuthenticationForm):
    error_messages = {
        **auth_forms.AuthenticationForm.error_messages,
        "invalid_login": "The name or the password is wrong, or the account is disabled.",
    }

    def clean_username(self) -> str:
        """One spelling for each name, known or not, so that changing its case earns no more attempts."""
        typed = str(self.cleaned_data["username"]).lower()
        known = User.objects.alias(lower=Lower("username")).filter(lower=storable(typed)).first()
        return known.username if known else typed

    def clean(self) -> Any:
        if self.errors:  # with a field missing, no password is checked
            return self.cleaned_data
        return self.throttled(self.cleaned_data["username"], super().clean)


class ChangePasswordForm(ThrottledForm, auth_forms.PasswordChangeForm):
    def __init__(self, request: HttpRequest, **options: Any) -> None:
        super().__init__(**options)
        self.request = request
        self.fields["new_password1"].help_text = "At least 8 characters."

    def clean_old_password(self) -> Any:
        return self.throttled(self.user.get_username(), super().clean_old_password)


class TokenForm(forms.Form):
    label = forms.CharField(max_length=tokens.MAX_LABEL, help_text="What it is for, such as “deploy script”.")
    owner = forms.ModelChoiceField(
        User.objects.none(), label="Acts as", to_field_name="username", empty_label=None
    )
    days = forms.IntegerField(
        label="Days until it expires",
        required=False,
        min_value=1,
        max_value=tokens.MAX_DAYS,
        help_text=f"If empty, {tokens.USUAL_DAYS}. A token of an account that only sends alerts then never expires.",
    )
    nonce = forms.CharField(required=False, widget=forms.HiddenInput)

    def __init__(self, data: Any, *, user: User) -> None:
        super().__init__(data, initial={"owner": user, "nonce": secrets.token_urlsafe()})
        # Never another person: with their token, an admin could give the second signature too.
        programs = Q(is_active=True, **{f"is_{role}": role == Role.SENDER for role in Role})
        owners = people().filter(Q(pk=user.pk) | programs if user.is_staff else Q(pk=user.pk))
        field: Any = self.fields["owner"]
        field.queryset = owners.order_by("username")
        if len(field.queryset) == 1:
            field.widget = forms.HiddenInput()
