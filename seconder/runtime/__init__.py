"""Starts and supervises the processes, and connects them to the broker."""
