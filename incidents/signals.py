"""Signals for the packages above this one. `seconder/startup.py` connects the receivers."""

from django.dispatch import Signal

# With `incident` and `more_coming` (its alerts are still being stored), inside the transaction that opened it.
incident_opened = Signal()
# With `incident`, inside the transaction that gave it a new alert or changed its `alert_state`.
alerts_changed = Signal()
# With `incidents`, the numbers of those that a delivery's alerts belong to, once all of it has committed.
delivery_stored = Signal()
