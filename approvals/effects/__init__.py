"""What a service did after a run. A proposal's `status` says only whether it ran."""
