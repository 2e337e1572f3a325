import json
from collections.abc import Container
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from django import template
from django.urls import reverse

from accounts.models import User
from approvals import queries, rules
from approvals.models import PLAN, Proposal, Watch
from approvals.operations import offers
from approvals.operations import runbook_plans as plans
from approvals.review import evidence, options, steps
from incidents.models import Incident, Runbook, Service
from integrations.files.text import FileError

register = template.Library()
register.filter("tally", rules.tally)
register.filter("decisions", options.decisions)
register.filter("awaits_confirmation", rules.Tally.awaits_confirmation)
register.filter("cautions", evidence.cautions_in)
register.filter("progress", steps.progress)

RECENT = 10


@register.inclusion_tag("approvals/parts/recent.html")
def recent_proposals(user: User, **about: Any) -> dict[str, Any]:
    return {"proposals": queries.listed(user).filter(**about)[:RECENT]}


@register.simple_tag
def standing_notices(user: object) -> dict[str, Any]:
    """For the banners. On the sign-in page and error pages there may be nobody to show them to."""
    if not (isinstance(user, User) and user.may_read):
        return {}
    return {"freezes": list(queries.freezes(user)), "to_review": queries.to_review(user).count()}


@register.filter
def watch(proposal: Proposal) -> Watch | None:
    """Once it has run, if its effect is watched."""
    return Watch.objects.filter(proposal=proposal).exclude(ran_until=None).defer("after").first()


def _form(action: str, **values: Any) -> str:
    return f"{reverse('propose', args=[action])}?{urlencode(values)}"


@register.inclusion_tag("approvals/parts/actions.html")
def actions_for(
    user: User, service: Service | None, incident: Incident | None = None, without: Container[Any] = ()
) -> dict[str, Any]:
    """`without` holds pairs of an action and its `name` argument."""
    applying = offers.applying(user, service, incident) if user.is_engineer else {}
    applying = {one: its for one, its in applying.items() if (one.name, its.get("name")) not in without}
    actions = [(one.label, _form(one.name, **arguments)) for one, arguments in applying.items()]
    return {"actions": actions, "incident": incident}


@register.inclusion_tag("approvals/parts/runbook_plans.html")
def runbook_plans(user: User, runbook: Runbook) -> dict[str, Any]:
    try:
        found = plans.read(Path(runbook.path), runbook.body)
    except FileError as error:  # a tool that it names has gone since it was loaded
        return {"problem": error}
    reason = f"The runbook {runbook.slug} says so."
    links = [(one, _form(PLAN, steps=json.dumps(one.steps), reason=reason)) for one in found]
    return {"plans": links, "may_propose": user.is_engineer}
