"""The legwork of a diagnosis, done in code, so that every model gains from it."""
