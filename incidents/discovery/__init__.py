"""Drafts a services file from what a cluster runs, or from what Prometheus scrapes."""
