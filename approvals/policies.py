"""Checks that every proposal must pass and that live above this package. `seconder/startup.py` registers them."""

from collections.abc import Callable
from typing import Any

from accounts.models import User
from approvals.models import Proposal

# Called with the person, the action and its arguments before a proposal is made. Each may raise a Refusal.
on_request: list[Callable[[User, str, dict[str, Any]], None]] = []
# Called whenever a proposal's freshness is checked. Each returns why it is no longer allowed, or "".
on_recheck: list[Callable[[Proposal], str]] = []
