"""Services, incidents and runbooks."""
