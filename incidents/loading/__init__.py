"""Loads the operator's files. Each load checks everything first, then commits all of it or none."""
