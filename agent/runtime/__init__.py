"""Runs turns on ADK. Only the agent worker imports this package, because ADK is slow to import."""
