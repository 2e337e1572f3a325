"""Reads files as people save them. docs/files.md lists what is tolerated, and the limits."""
