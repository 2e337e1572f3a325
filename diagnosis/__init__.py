"""Finds the likely cause of an incident, in code, so that every model gains from it."""
