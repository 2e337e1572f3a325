"""Runbooks: finding, searching and showing them."""
