"""Conversations, turns, language models, tools and the governor."""
