"""Django's two database backends, with connections that are used again."""
