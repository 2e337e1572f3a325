"""People, their roles, teams and API tokens."""
