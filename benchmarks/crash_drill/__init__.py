"""Keeps Seconder busy while its parts are killed, and checks its promises afterwards."""
