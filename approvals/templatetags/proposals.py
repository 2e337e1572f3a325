from typing import Any

from django import template

from accounts.models import User
from approvals import queries, rules

register = template.Library()
register.filter("shortage", rules.shortage)

RECENT = 10


@register.inclusion_tag("approvals/parts/recent.html")
def recent_proposals(user: User, **about: Any) -> dict[str, Any]:
    return {"proposals": queries.proposals(user).filter(**about).defer("evidence")[:RECENT]}
