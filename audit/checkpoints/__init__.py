"""Signed statements of where the chain ended, kept outside the database."""
