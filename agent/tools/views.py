"""The admin's Tools page."""

import re

from django.conf import settings
from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from accounts.models import Role
from accounts.queries import signed_in
from agent.governor import controls
from agent.tools import registry
from audit.models import Entry
from audit.recording import audited

_SEQ = re.compile(r"[0-9]{1,18}")


def _switches() -> QuerySet[Entry]:
    return Entry.objects.filter(event__in=["tool.enabled", "tool.disabled"]).order_by("-seq")


@require_safe
def tool_list(request: HttpRequest) -> HttpResponse:
    signed_in(request).require(Role.ADMIN)
    context = {
        "opened": _switches().values_list("seq", flat=True).first() or 0,
        "summaries": controls.summaries(),
        "days": controls.USE_WINDOW.days,
        "breakers": settings.AGENT_CIRCUIT_BREAKER_ENABLED,
    }
    return render(request, "agent/tools.html", context)


@require_POST
def switch(request: HttpRequest, name: str, on: bool) -> HttpResponse:
    user = signed_in(request)
    user.require(Role.ADMIN)
    tool, opened = registry.named(name), request.POST.get("opened", "")
    wanted, other = ("on", "off") if on else ("off", "on")
    with audited():
        last = _switches().filter(target=tool.name).first()
        if (
            last
            and _SEQ.fullmatch(opened)
            and last.seq > int(opened)
            and (last.event == "tool.enabled") != on
        ):
            news = f"{last.actor} switched {name} {other} after you opened this page."
            messages.error(
                request, f"Nothing was changed: {news} Press the button again to switch it {wanted}."
            )
        else:
            controls.switch(tool, on=on, actor=user.username)
            messages.success(request, f"{name} is switched {wanted}.")
    return redirect("tools")
