"""Runs what the operator configured, once: a `Command`, a `Request` or a Kubernetes rollout.

`service_actions` builds one from the services file. `program` and `endpoint` build one from a team's YAML tool.
"""
