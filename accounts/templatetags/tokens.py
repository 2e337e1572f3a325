from typing import Any

from django import template

from accounts import tokens
from accounts.models import User

register = template.Library()
MAX_WARNINGS = 5


@register.inclusion_tag("accounts/token_warnings.html")
def token_warnings(user: User) -> dict[str, Any]:
    return {"tokens": tokens.needing_attention(user)[:MAX_WARNINGS], "user": user}
