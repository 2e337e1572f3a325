"""Conversations and their turns, with their pages and API."""
