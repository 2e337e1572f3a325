"""How higher packages check proposals and hear of them. `seconder/startup.py` registers each."""

from collections.abc import Callable
from typing import Any

from django.dispatch import Signal

from accounts.models import User
from approvals.models import Proposal

# Called with the person, the action and its arguments before a proposal is made. Each may raise a Refusal.
on_request: list[Callable[[User, str, dict[str, Any]], None]] = []
# Called whenever a proposal's freshness is checked. Each returns why it is no longer allowed, or "".
on_recheck: list[Callable[[Proposal], str]] = []
# Sent with `proposal`, inside the transaction that changed it.
proposal_changed = Signal()
