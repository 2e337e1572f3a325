"""How higher packages check proposals and hear of them. `seconder/startup.py` registers each."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from django.dispatch import Signal

from accounts.models import User
from approvals.models import Proposal
from incidents.models import Incident, Service

# Called with the person, the action and its arguments before a proposal is made. Each may raise a Refusal.
on_request: list[Callable[[User, str, dict[str, Any]], None]] = []
# The same, with a read and its arguments, before an operation shows what that read would.
on_read: list[Callable[[User, str, dict[str, Any]], None]] = []
# Called whenever a proposal's freshness is checked. Each returns why it is no longer allowed, or "".
on_recheck: list[Callable[[Proposal], str]] = []
# Short texts of what is still anomalous on the service and on the incident's service, going by what has happened since
# that time; None if it cannot tell. It is called in a job, outside any transaction.
anomalies: Callable[[User, Service, Incident | None, datetime], list[str] | None] | None = None
# What diagnosis knows against an action with these arguments, as sentences. It is called outside any transaction.
cautions: Callable[[User, str, dict[str, Any], Service, Incident | None], list[str]] | None = None
# Sent with `proposal`, inside the transaction that changed it.
proposal_changed = Signal()
