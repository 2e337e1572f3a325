"""Background work: the queue of rows, leases, heartbeats and periodic tasks."""
