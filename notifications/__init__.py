"""Channels and delivery, for any subject. `queueing` runs in a change's transaction, `sending` on a worker."""
