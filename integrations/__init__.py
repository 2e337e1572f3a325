"""Talks to the systems around Seconder. Knows no Django: configuration in, dataclasses out."""
