"""The outside system that a call reads. Calls to one source share a part of the pool: see `core.jobs.bulkheads`."""

import os
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from accounts.models import User
from agent.tools.tool import BUILT_IN, Tool
from core.errors import Refusal
from core.jobs.bulkheads import EVERY_SOURCE
from incidents import queries

LOG_TOOLS = ("search_service_logs", "summarize_service_logs")
CLUSTER_TOOLS = ("get_pods", "get_pod_logs")
FIXED = {"get_service_status": "health checks", "rank_causes": EVERY_SOURCE}


def source_of(tool: Tool, arguments: dict[str, Any], viewer: User) -> str:
    """A server where that is known, and otherwise the tool. "" for one that reads only Seconder's own data."""
    if tool.source != BUILT_IN:
        url = tool.transport.get("url")
        return _server(url) if url else str(tool.transport.get("server") or tool.name)
    if tool.name == "query_metrics":
        return _server(os.environ.get("PROMETHEUS_URL", ""))
    if tool.name in (*LOG_TOOLS, *CLUSTER_TOOLS):
        with suppress(Refusal):  # the tool will say so itself
            entry = queries.service(viewer, arguments["service"], neighbours=False).settings
            if tool.name in LOG_TOOLS and entry.logs:
                return _server(os.environ.get("LOKI_URL", "")) if entry.logs.loki else "log files"
            if tool.name in CLUSTER_TOOLS and entry.workload:
                return f"cluster {entry.workload.kubeconfig or ''} {entry.workload.context or ''}"
    if tool.name == "inspect_datastore":
        return f"datastore {str(arguments.get('name')).strip().lower()}"
    return FIXED.get(tool.name, "")


def _server(url: str) -> str:
    """Host and port, without any password."""
    with suppress(ValueError):
        return urlsplit(url.strip()).netloc.rpartition("@")[2].lower()
    return ""
