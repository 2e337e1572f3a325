from django.dispatch import Signal

# Sent with `proposal`, inside the transaction that changed it.
proposal_changed = Signal()
