"""Plumbing that knows nothing of incidents: errors, queued work, live updates, paging, text."""
