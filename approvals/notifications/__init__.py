"""Tells teams of proposals. `queueing` runs in a change's transaction; `sending` runs on a worker."""
