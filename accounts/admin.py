"""Django's admin, for people and teams only: no other model is registered, and every change is audited."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

from django.contrib import admin
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.forms import UserChangeForm
from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from django.db.models import ManyToManyField, Prefetch, QuerySet
from django.forms import CheckboxSelectMultiple
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html, format_html_join

from accounts.actions import access_of, after_change, after_password_change
from accounts.models import Role, Team, User
from accounts.queries import people
from accounts.tokens import DOUBLE_TAP
from audit.models import Entry
from audit.recording import audited, record
from core.text import storable
from core.web.forms import EditForm

ROLE_FIELDS = [f"is_{role}" for role in Role.values]
# So that the last admin cannot lock everyone out with a slip of the hand.
LOCKED_FOR_SELF = ["is_active", "is_admin"]

admin.site.site_header = admin.site.site_title = "Seconder"
admin.site.index_title = "People and teams"
admin.site.enable_nav_sidebar = False
admin.site.unregister(Group)


def _audited_if_posted(request: HttpRequest) -> AbstractContextManager[None]:
    return audited() if request.method == "POST" else nullcontext()


class AuditedAdmin(admin.ModelAdmin[Any]):
    """Nothing is renamed or deleted, so a name in the audit log means one person or team for ever."""

    name_field: str
    show_facets = admin.ShowFacets.NEVER

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return super().changelist_view(request, {"title": str(self.opts.verbose_name_plural).capitalize()})

    def changeform_view(
        self, request: HttpRequest, object_id: str | None = None, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        with _audited_if_posted(request):
            if object_id is None and (added := self._just_added(request)):
                self.message_user(request, f"You added {added} a moment ago. Nothing more was saved.")
                return redirect(f"admin:accounts_{self.opts.model_name}_change", added.pk)
            return super().changeform_view(request, object_id, *args, **kwargs)

    def _just_added(self, request: HttpRequest) -> Any:
        """The record that this form has made already, if Save was pressed twice."""
        name, since = storable(request.POST.get(self.name_field, "")).strip(), timezone.now() - DOUBLE_TAP
        made = Entry.objects.filter(event=f"{self.opts.model_name}.created", target=name, time__gt=since)
        if made.filter(actor=str(request.user)).exists():
            return self.get_queryset(request).filter(**{self.name_field: name}).first()
        return None

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return [self.name_field] if obj else []

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


@admin.register(Team)
class TeamAdmin(AuditedAdmin):
    name_field = "name"
    list_display = ["name", "member_links"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Team]:
        return Team.objects.prefetch_related(Prefetch("members", people().order_by("username")))

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["name", "member_links"] if obj else []

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False  # members are chosen on each person's page

    @admin.display(description="Members")
    def member_links(self, team: Team) -> str:
        members = (
            (
                reverse("admin:accounts_user_change", args=[one.pk]),
                one,
                "" if one.is_active else " (disabled)",
            )
            for one in team.members.all()
        )
        return format_html_join(", ", '<a href="{}">{}</a>{}', members) or "None. Tick it on a person's page."

    def save_model(self, request: HttpRequest, obj: Team, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        record("team.created", actor=str(request.user), target=obj.name)


class PersonForm(EditForm, UserChangeForm):  # type: ignore[type-arg]
    password = None  # type: ignore[assignment]  # Django's field shows part of the hash


class OwnForm(PersonForm):
    def clean(self) -> Any:
        if {"issuer", "subject"} & set(self.changed_data) and not self.instance.has_usable_password():
            raise ValidationError("This link is your only way in. Set a password before you change it.")
        return super().clean()


@admin.register(User)
class UserAdmin(AuditedAdmin, auth_admin.UserAdmin[Any]):
    name_field = "username"
    form = PersonForm
    list_display = ["username", "role_names", "team_names"]
    list_filter = ["is_active", "teams"]
    search_fields = ["username"]
    filter_horizontal = []
    formfield_overrides = {ManyToManyField: {"widget": CheckboxSelectMultiple}}
    _access: Any = ("Roles and teams", {"fields": [*ROLE_FIELDS, "teams"]})
    _link: Any = (
        "Single sign-on",
        {
            "fields": ["issuer", "subject"],
            "description": "Filled in when a person first signs in through the provider. "
            "From then on its groups replace their roles, and mapped teams, at each sign-in there. "
            "Setting it for someone else counts as a password reset: it ends their sessions and tokens.",
        },
    )
    fieldsets = [(None, {"fields": ["username", "password_link", "is_active", "opened"]}), _access, _link]
    add_fieldsets = [
        (None, {"fields": ["username", "usable_password", "password1", "password2"]}),
        _access,
        _link,
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[User]:
        return people().prefetch_related("teams")

    @admin.display(description="Roles")
    def role_names(self, person: User) -> str:
        return ", ".join(person.roles) if person.is_active else "disabled"

    @admin.display(description="Teams")
    def team_names(self, person: User) -> str:
        return ", ".join(team.name for team in person.teams.all())

    @admin.display(description="Password")
    def password_link(self, person: User) -> str:
        words = ("Set", "Reset it") if person.has_usable_password() else ("None", "Set one")
        address = reverse("admin:auth_user_password_change", args=[person.pk])
        return format_html('{1}. <a href="{0}">{2}</a>', address, *words)

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        own: dict[str, Any] = {}
        if obj == request.user:
            own = {
                "form": OwnForm,
                "help_texts": dict.fromkeys(LOCKED_FOR_SELF, "Only another admin can change this."),
            }
        form: Any = super().get_form(request, obj, change=change, **kwargs | own)
        form.base_fields["teams"].widget.can_add_related = False  # its pop-up cannot add a checkbox
        return form

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        own = LOCKED_FOR_SELF if obj == request.user else []
        return super().get_readonly_fields(request, obj) + own + ["password_link"]

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        form.before = access_of(User.objects.get(pk=obj.pk)) if change else None
        super().save_model(request, obj, form, change)

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        after_change(form.instance, form.before, actor=str(request.user))

    def user_change_password(self, request: HttpRequest, id: str, form_url: str = "") -> HttpResponse:
        if request.POST.get("usable_password") == "false" and self.get_object(request, id) == request.user:
            self.message_user(request, "You cannot turn off your own password. Another admin can.", "error")
            return redirect(request.path)
        with _audited_if_posted(request):
            response = super().user_change_password(request, id, form_url)
            if request.method == "POST" and response.status_code == 302:
                after_password_change(people().get(pk=id), actor=str(request.user))
        return response
