"""What the shop's services share: request logging, health and metrics."""

import os
import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping

from seconder.demo.shop import logs
from seconder.demo.shop.client import Client, Unavailable

Fields = Mapping[str, str]

METRICS = {
    "requests_total": "Requests answered, by status code.",
    "request_seconds": "Time spent on requests.",
    "down": "1 when the service has a fault of its own.",
    "degraded": "1 when a dependency is failing.",
    "pool_in_use": "Database connections taken.",
    "pool_size": "Database connections in the pool.",
    "open_transactions": "Sessions idle in a transaction.",
}


def _heading(metric: str, kind: str) -> list[str]:
    return [f"# HELP shop_{metric} {METRICS[metric]}", f"# TYPE shop_{metric} {kind}"]


class Service:
    restarts_on_request = False

    def __init__(self, name: str, style: logs.Style, *dependencies: Client) -> None:
        self.name = name
        self.log = logs.open_log(name, style)
        self.dependencies = dependencies
        self.routes: dict[str, Callable[[Fields], None]] = {}
        self._lock = threading.Lock()
        self._answers = Counter({200: 0, 500: 0, 503: 0})
        self._seconds = 0.0
        self._status = "ok"

    def check(self) -> None:
        """Raises Unavailable when the fault is the service's own."""

    def gauges(self) -> dict[str, int]:
        return {}

    def handle(self, path: str, fields: Fields) -> int:
        """Serves one request, and returns its status code."""
        started = time.monotonic()
        request = f"POST {path}" + (f" order={fields['order']}" if "order" in fields else "")
        try:
            self.routes[path](fields)
            code = 200
            self.log.info("%s completed in %d ms", request, (time.monotonic() - started) * 1000)
        except Unavailable as error:
            code = 503
            self.log.error("%s failed: %s", request, error)
        except Exception as error:
            code = 500
            self.log.exception("%s failed: unhandled exception %r", request, error)
        with self._lock:
            self._answers[code] += 1
            self._seconds += time.monotonic() - started
        return code

    def health(self) -> dict[str, object]:
        """Asks afresh each time, so that a service just restarted doesn't pass for healthy."""
        status, cause = "ok", ""
        checks = [("down", self.check), *(("degraded", other.check) for other in self.dependencies)]
        for if_it_fails, check in checks:
            try:
                check()
            except Unavailable as error:
                status, cause = if_it_fails, str(error)
                break
        with self._lock:
            before, self._status = self._status, status
        if status != before:
            say = {"ok": self.log.info, "degraded": self.log.warning, "down": self.log.error}[status]
            say("health is now %s: %s", status, cause or "all checks pass")
        return {"status": status, "cause": cause, "pid": os.getpid()}

    def metrics(self) -> str:
        """In Prometheus's text format."""
        status = self.health()["status"]
        gauges = {"down": int(status == "down"), "degraded": int(status == "degraded"), **self.gauges()}
        own = f'service="{self.name}"'
        with self._lock:
            lines = [
                *_heading("requests_total", "counter"),
                *(f'shop_requests_total{{{own},code="{code}"}} {n}' for code, n in self._answers.items()),
                *_heading("request_seconds", "summary"),
                f"shop_request_seconds_sum{{{own}}} {self._seconds:.6f}",
                f"shop_request_seconds_count{{{own}}} {self._answers.total()}",
            ]
        for name, value in gauges.items():
            lines += [*_heading(name, "gauge"), f"shop_{name}{{{own}}} {value}"]
        return "\n".join([*lines, ""])
