"""Runs what the operator configured, once: a `Command`, a `Request` or a Kubernetes rollout.

`restarts` builds one from the services file. `program` and `endpoint` build one from a team's YAML tool.
"""
