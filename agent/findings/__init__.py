"""Keeps each open incident's finding current, and answers what `approvals` asks of diagnosis."""
