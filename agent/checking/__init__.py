"""Checks what the agent says against the records of what it did."""
