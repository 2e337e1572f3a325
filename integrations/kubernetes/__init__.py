"""Reads Kubernetes workloads. The restart itself is in `integrations.executors`."""
