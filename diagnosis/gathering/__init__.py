"""Reads the sources into a snapshot. The only part of diagnosis that touches a database or a server."""
