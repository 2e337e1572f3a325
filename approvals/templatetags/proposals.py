from typing import Any

from django import template

from accounts.models import User
from approvals import queries, rules
from approvals.review import options

register = template.Library()
register.filter("tally", rules.tally)
register.filter("decisions", options.decisions)
register.filter("awaits_confirmation", rules.Tally.awaits_confirmation)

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
