"""Deploys and configuration changes, as CI reports them."""
