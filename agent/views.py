from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from accounts.models import User
from accounts.queries import signed_in
from agent import queries, turns
from agent.models import ToolCall, Turn
from approvals.models import Status
from core.errors import Refusal
from core.paging import paginate


@require_http_methods(["GET", "HEAD", "POST"])
def conversation_list(request: HttpRequest) -> HttpResponse:
    user = signed_in(request)
    context: dict[str, Any] = {
        "page": paginate(request, queries.conversations(user), "-created_at", queries.parts(user))
    }
    if request.method == "POST":
        typed = request.POST.get("text", "")
        try:
            text = turns.clean_message(typed)
            conversation = turns.start_conversation(user=user, incident=request.POST.get("incident", ""))
            turns.send(conversation, user=user, text=text)
            return redirect(conversation)
        except Refusal as refusal:
            context |= {"error": refusal.detail, "typed": typed}
    return render(request, "agent/conversations.html", context, status=400 if "error" in context else 200)


def _may_change(turn: Turn) -> bool:
    proposals = [call.proposal for call in turn.calls.all() if call.proposal]
    return turn.state != Turn.State.DONE or any(
        one.is_under_way or one.status == Status.UNKNOWN for one in proposals
    )


def _thread(user: User, id_: UUID, start: int = 0) -> dict[str, Any]:
    """The turns from `start` on, split where they may still change. Only that tail is ever fetched again."""
    conversation = queries.conversation(user, id_)
    status = queries.status(conversation)
    rows = list(queries.turns(conversation).filter(pk__gte=start))
    split = next((index for index, turn in enumerate(rows) if _may_change(turn)), max(len(rows) - 1, 0))
    numbers = queries.call_numbers(conversation.pk)
    shown = [
        (turn, [(step, isinstance(step, ToolCall) and numbers[step.pk]) for step in queries.steps(turn)])
        for turn in rows
    ]
    return {
        "conversation": conversation,
        "settled": shown[:split],
        "tail": shown[split:],
        "start": rows[split].pk if rows else start,
        "status": status,
        "may_retry": bool(rows)
        and rows[-1].ending in (Turn.Ending.FAILED, Turn.Ending.STOPPED)
        and turns.may_retry(rows[-1], user),
    }


@require_safe
def conversation_detail(request: HttpRequest, id_: UUID) -> HttpResponse:
    return render(request, "agent/conversation.html", _thread(signed_in(request), id_))


@require_safe
def tail(request: HttpRequest, id_: UUID, start: int) -> HttpResponse:
    return render(request, "agent/parts/thread.html", _thread(signed_in(request), id_, start))


@require_POST
def act(request: HttpRequest, id_: UUID, verb: str) -> HttpResponse:
    user = signed_in(request)
    conversation = queries.conversation(user, id_)
    if verb == "send":
        turns.send(conversation, user=user, text=request.POST.get("text", ""))
    else:
        {"stop": turns.stop, "retry": turns.retry}[verb](conversation, user=user)
    return HttpResponse(status=204) if request.headers.get("HX-Request") else redirect(conversation)
