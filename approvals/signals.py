"""How the agent, above us, hears of proposals, and holds them to its off switch, pins and policy."""

from django.dispatch import Signal

# With `user`, `action` and its checked `arguments`, before anything is frozen. A receiver may raise a Refusal.
proposal_asked = Signal()
# With `proposal`, whenever its freshness is checked. A receiver returns why it is no longer allowed, or "".
proposal_rechecked = Signal()
# With `proposal`, inside the transaction that changed it.
proposal_changed = Signal()
