"""The write freeze."""
