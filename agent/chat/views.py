from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from accounts.models import Role, User
from accounts.queries import signed_in
from agent.chat import completion, queries, suggestions, thread, turns
from core.errors import NotFound, Refusal
from core.text import storable
from core.web.paging import paginate
from incidents import queries as incidents


def _ask(user: User, typed: str, about: str) -> str:
    """Sends the message, and says where to read the answer. An incident's page keeps to one conversation."""
    text = turns.clean_message(typed)
    incident = incidents.incident(user, about) if about else None
    existing = thread.conversation_of(user, incident) if incident else None
    conversation = existing or turns.start_conversation(user=user, incident=about)
    turns.send(conversation, user=user, text=text)
    return f"{incident.get_absolute_url()}#chat" if incident else conversation.get_absolute_url()


@require_http_methods(["GET", "HEAD", "POST"])
def conversation_list(request: HttpRequest) -> HttpResponse:
    user = signed_in(request)
    context: dict[str, Any] = {
        "page": paginate(request, queries.conversations(user), "-created_at", queries.parts(user))
    }
    if request.method == "POST":
        typed, about = request.POST.get("text", ""), request.POST.get("incident", "")
        try:
            return redirect(_ask(user, typed, about))
        except Refusal as refusal:
            context |= {
                "error": refusal.detail,
                "typed": typed,
                "about": "" if isinstance(refusal, NotFound) else about,
            }
    context["suggestions"] = suggestions.in_general(user)
    return render(request, "agent/conversations.html", context, status=400 if "error" in context else 200)


@require_safe
def conversation_detail(request: HttpRequest, id_: UUID) -> HttpResponse:
    user = signed_in(request)
    return render(
        request, "agent/conversation.html", thread.page_context(user, queries.conversation(user, id_))
    )


@require_safe
def tail(request: HttpRequest, id_: UUID, start: int) -> HttpResponse:
    user = signed_in(request)
    return render(
        request, "agent/parts/thread.html", thread.page_context(user, queries.conversation(user, id_), start)
    )


@require_POST
def completions(request: HttpRequest) -> HttpResponse:
    user = signed_in(request)
    user.require(Role.ENGINEER)
    typed = storable(request.POST.get("text", "")[: turns.MAX_MESSAGE])
    return JsonResponse({"completions": completion.complete(user, typed)})


@require_POST
def act(request: HttpRequest, id_: UUID, verb: str) -> HttpResponse:
    user = signed_in(request)
    conversation = queries.conversation(user, id_)
    if verb == "send":
        turns.send(conversation, user=user, text=request.POST.get("text", ""))
    else:
        {"stop": turns.stop, "retry": turns.retry}[verb](conversation, user=user)
    return HttpResponse(status=204) if request.headers.get("HX-Request") else redirect(conversation)
