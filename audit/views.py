from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_GET, require_safe

from audit import exports, queries, story
from audit.receipts import issuing
from audit.state import chain_state
from core.web.paging import PAGE_SIZE, filtered, paginate


@require_safe
def entry_list(request: HttpRequest) -> HttpResponse:
    filters = queries.EntryFilter(request.GET, queries.entries(request.user))
    form, zone = filters.form, timezone.get_current_timezone_name()
    form.fields["since"].label, form.fields["until"].label = f"From ({zone})", f"To ({zone})"
    more = [form[name] for name in ("since", "until", "actor", "event", "incident", "target", "proposal")]
    context = {
        "filters": form,
        "more_filters": more,
        "narrowed": any(field.value() and field.value() not in queries.TOPICS.values() for field in more),
        "page": paginate(request, filtered(filters), "-seq") if filters.is_valid() else None,
        "topics": queries.TOPICS,
        "ran": queries.TOPICS["Actions that ran"],
        "acted_on": story.lately_acted_on(),
        "suggestions": queries.suggestions(),
        "chain": chain_state(),
    }
    return render(request, "audit/list.html", context)


@require_safe
def entry_detail(request: HttpRequest, seq: int) -> HttpResponse:
    return render(request, "audit/detail.html", {"entry": queries.entry(request.user, seq)})


@require_safe
def action(request: HttpRequest, proposal: int) -> HttpResponse:
    entries = queries.entries(request.user).filter(proposal=proposal)
    told = story.for_proposal(proposal)
    others = entries.exclude(seq__in=[step.seq for step in told.steps]).order_by("seq")[:PAGE_SIZE]
    rows = sorted([*told.steps, *others], key=lambda entry: entry.seq)
    context = {
        "story": told,
        "asked": told.created.data,
        "rows": rows,
        "altered": [entry.seq for entry in rows if not entry.matches_hash],
        "more": len(others) == PAGE_SIZE,
        "damage": chain_state().damage,
    }
    return render(request, "audit/action.html", context)


@require_GET
def export(request: HttpRequest, kind: str) -> StreamingHttpResponse:
    return exports.download(request, request.user, kind)


@require_GET
def receipt(request: HttpRequest, proposal: int) -> HttpResponse:
    queries.entries(request.user)
    sealed = issuing.issue(proposal, actor=request.user.get_username())
    headers = exports.attachment(f"receipt-{proposal}.json")
    return HttpResponse(sealed, content_type="application/json", headers=headers)
