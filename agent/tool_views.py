"""The admin's Tools page."""

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from accounts.models import Role
from accounts.queries import signed_in
from agent.governor import controls
from agent.tools import registry


@require_safe
def tool_list(request: HttpRequest) -> HttpResponse:
    signed_in(request).require(Role.ADMIN)
    context = {
        "standings": controls.standings(),
        "days": controls.USE_WINDOW.days,
        "breakers": settings.AGENT_CIRCUIT_BREAKER_ENABLED,
    }
    return render(request, "agent/tools.html", context)


@require_POST
def switch(request: HttpRequest, name: str, on: bool) -> HttpResponse:
    user = signed_in(request)
    user.require(Role.ADMIN)
    controls.switch(registry.named(name), on=on, actor=user.username)
    messages.success(request, f"{name} is switched {'on' if on else 'off'}.")
    return redirect("tools")
