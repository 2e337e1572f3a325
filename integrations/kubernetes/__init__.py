"""Reads Kubernetes workloads. What changes one is in `integrations.executors`."""
