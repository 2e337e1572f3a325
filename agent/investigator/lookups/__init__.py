"""Scripts for the requests that only read, and for notes."""
