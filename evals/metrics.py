"""Serves a case's metrics on loopback, in the form of Prometheus's range queries. It knows no PromQL."""

import json
import threading
from bisect import bisect_right
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from evals.case import Case


def selector(service: str, metric: str) -> str:
    return f'{metric}{{service="{service}"}}'


def _value(points: list[tuple[float, float]], at: float) -> float:
    """On the straight line between the points on either side; level before the first and after the last."""
    index = bisect_right(points, at, key=lambda point: point[0])
    (start, low), (end, high) = points[max(index - 1, 0)], points[min(index, len(points) - 1)]
    return low + (high - low) * (at - start) / (end - start) if end > start else low


class _Handler(BaseHTTPRequestHandler):
    server: "MetricServer"

    def log_message(self, format: str, *args: Any) -> None:
        """Standard error is the progress bar's."""

    def do_GET(self) -> None:
        body = json.dumps(self.server.answer(dict(parse_qsl(urlsplit(self.path).query)))).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


class MetricServer(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.series: dict[str, tuple[str, list[tuple[float, float]]]] = {}
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def show(self, case: Case, now: datetime) -> None:
        self.series = {
            selector(service.name, name): (
                service.name,
                sorted((now.timestamp() + at, value) for at, value in points.items()),
            )
            for service in case.services
            for name, points in service.metrics.items()
        }

    def answer(self, asked: dict[str, str]) -> dict[str, Any]:
        if asked["query"] not in self.series:
            return {"status": "error", "error": "only the services' named queries can be answered here"}
        service, points = self.series[asked["query"]]
        moments = range(int(asked["start"]), int(asked["end"]) + 1, int(asked["step"]))
        series = {"metric": {"service": service}, "values": [[at, str(_value(points, at))] for at in moments]}
        return {"status": "success", "data": {"resultType": "matrix", "result": [series]}}
