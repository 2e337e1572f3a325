"""Channels and delivery, for any subject. Start at `subjects`."""
