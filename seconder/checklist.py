"""A new installation's checklist. Steps are ticked from what is stored, and an admin's choices are audit entries."""

from dataclasses import dataclass
from typing import Any

from django.contrib import messages
from django.db.models import Exists, OuterRef
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from accounts.models import Role, User
from accounts.queries import signed_in
from agent import model_choice
from agent.models import Answer
from audit.models import Entry
from audit.recording import audited, record
from core.errors import NotFound, Refusal
from core.text import quote
from core.web import live
from incidents.alerts import health_checks
from incidents.alerts.models import Alert, Watchdog
from incidents.models import Service
from integrations.errors import IntegrationError
from notifications import channels
from notifications.models import TESTED, Notification

DISMISSED, KEPT_BUILT_IN = "setup.dismissed", "setup.kept_built_in"


@dataclass(frozen=True)
class Step:
    name: str  # of its instructions, in templates/setup/
    title: str
    done: bool


@dataclass(frozen=True)
class Checklist:
    steps: list[Step]

    @property
    def left(self) -> list[Step]:
        return [step for step in self.steps if not step.done]

    @property
    def done(self) -> int:
        return len(self.steps) - len(self.left)


def _happened() -> set[str]:
    """Which of the checklist's events the audit log holds."""
    entries = Entry.objects.filter(event__in=[DISMISSED, KEPT_BUILT_IN, TESTED])
    return set(entries.values_list("event", flat=True).distinct())


def _has_second_person() -> bool:
    """An approver who could sign what someone else proposes."""
    people = User.objects.filter(is_active=True, is_system=False)
    return people.filter(
        Exists(people.filter(is_engineer=True).exclude(pk=OuterRef("pk"))), is_approver=True
    ).exists()


def _has_model(happened: set[str]) -> bool:
    if choice := model_choice.configured():
        return Answer.objects.filter(model=str(choice)).exists()
    return KEPT_BUILT_IN in happened


def _checklist(happened: set[str]) -> Checklist:
    sent = Notification.objects.filter(result=Notification.Result.SENT)
    posted = Alert.objects.exclude(source=health_checks.SOURCE)
    return Checklist(
        [
            Step("services", "Load services", Service.objects.exists()),
            Step("alerts", "Connect alerts", posted.exists() or Watchdog.objects.exists()),
            Step("model", "Choose a model", _has_model(happened)),
            Step("approver", "Add an approver", _has_second_person()),
            Step("notification", "Send a test notification", TESTED in happened or sent.exists()),
        ]
    )


def current() -> Checklist:
    return _checklist(_happened())


def unfinished(user: User) -> Checklist | None:
    """For the first page: only for an admin, and only until it is finished or dismissed."""
    if not user.is_admin or DISMISSED in (happened := _happened()):
        return None
    checklist = _checklist(happened)
    return checklist if checklist.left else None


def _choose(event: str, user: User) -> None:
    with audited():
        if event not in _happened():
            record(event, actor=user.username, target="setup")
            live.announce("setup")


def _test(request: HttpRequest, user: User, name: str) -> None:
    from notifications import delivery  # loads Apprise, which the web process otherwise never needs

    try:
        channel = channels.named(name)
        if channel is None:
            raise NotFound(f"There is no channel {quote(name)}.")
        delivery.send_test(channel, actor=user.username)
    except IntegrationError as error:
        messages.error(request, f"The test was not sent. {error}")
    else:
        messages.success(request, f"A test was sent to {name}.")


def _act(request: HttpRequest, user: User) -> HttpResponse:
    match request.POST.get("do"):
        case "dismiss":
            _choose(DISMISSED, user)
            return redirect("home")
        case "keep-built-in":
            _choose(KEPT_BUILT_IN, user)
        case "test":
            _test(request, user, request.POST.get("channel", ""))
        case _:
            raise Refusal("invalid", "That is not one of the checklist's buttons.")
    return redirect("setup")


@require_http_methods(["GET", "HEAD", "POST"])
def page(request: HttpRequest) -> HttpResponse:
    user = signed_in(request)
    user.require(Role.ADMIN)
    if request.method == "POST":
        return _act(request, user)
    context: dict[str, Any] = {
        "checklist": current(),
        "model": model_choice.configured(),
        "address": request.build_absolute_uri("/").rstrip("/"),
    }
    try:
        context["channels"] = [channel.name for channel in channels.load()]
    except IntegrationError as error:
        context["channel_error"] = str(error)
    return render(request, "setup/checklist.html", context)
