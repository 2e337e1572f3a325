"""Sets a case up where the tools will read it: an empty database, log files, and a metrics server on loopback."""

import json
import re
import threading
from bisect import bisect_right
from datetime import datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from accounts.models import Team, User
from evals import case as given
from evals import logs
from incidents.changes.models import Change
from incidents.loading import runbooks
from incidents.loading.common import Options
from incidents.models import Incident, Service, incident_number
from incidents.oncall.models import Shift
from incidents.service_settings import ServiceSettings
from integrations.prometheus_batches import PLACE

HALF_A_SHIFT = timedelta(hours=12)
_IN_BATCH = re.compile(r"label_replace\(\((.*)\n")


def stage(case: given.Case, folder: Path, now: datetime) -> User:
    """Returns the engineer who asks."""

    def moment(seconds: float) -> datetime:
        return now + timedelta(seconds=seconds)

    services = {each.name: _service(each, folder, now) for each in case.services}
    for each in case.services:
        services[each.name].depends_on.set(services[name] for name in each.depends_on)
    for incident in case.incidents:
        Incident.objects.create(
            number=incident_number(incident.id) or 0,
            service=services.get(incident.service or ""),
            status=Incident.Status.OPEN if incident.resolved is None else Incident.Status.RESOLVED,
            opened_at=moment(incident.opened),
            resolved_at=None if incident.resolved is None else moment(incident.resolved),
            **incident.model_dump(include={"title", "severity", "summary", "runbook"}, exclude_none=True),
        )
    for change in case.changes:
        details = change.model_dump(exclude={"service", "at"}, exclude_none=True)
        Change.objects.create(service=services[change.service], time=moment(change.at), **details)
    if case.runbooks:
        (runbook_folder := folder / "runbooks").mkdir()
        for slug, body in case.runbooks.items():
            (runbook_folder / f"{slug}.md").write_text(body, encoding="utf-8")
        runbooks.load(runbook_folder, Options())
    # Nobody ever signs. Without an approver, though, each proposal would tell the model that nobody can.
    User.objects.create(username="approver", is_approver=True)
    return User.objects.create(username="engineer", is_engineer=True)


def _service(service: given.Service, folder: Path, now: datetime) -> Service:
    """Its paths and commands are made here, so that no case can name a file, a program or an address."""
    config: dict[str, Any] = {"metrics": {name: _selector(service.name, name) for name in service.metrics}}
    if service.can_restart:
        config["restart"] = {"command": ["true"]}
    if service.can_roll_back:
        config["rollback"] = {"command": ["true", "{version}"]}
    if service.can_scale:
        config["scale"] = {"command": ["true", "{replicas}"], "min": 1, "max": 10}
    log = folder / f"{service.name}.log"
    if service.logs is not None or service.logs_missing:
        config["logs"] = {"files": [str(log)], "timezone": "UTC"}
    if service.logs is not None and not service.logs_missing:
        text = logs.render(service.logs, form=service.log_format, service=service.name, now=now)
        log.write_text(text, encoding="utf-8")
    made = Service.objects.create(
        name=service.name,
        description=service.description,
        owner=Team.objects.get_or_create(name=service.owner)[0] if service.owner else None,
        runbook=service.runbook or "",
        status=service.status,
        status_detail=service.detail,
        status_since=now + timedelta(seconds=service.since),
        config=ServiceSettings.model_validate(config).model_dump(mode="json", exclude_defaults=True),
    )
    if service.on_call:
        period = {"starts_at": now - HALF_A_SHIFT, "ends_at": now + HALF_A_SHIFT}
        Shift.objects.create(person=service.on_call, service=made, **period)
    return made


def _selector(service: str, metric: str) -> str:
    return f'{metric}{{service="{service}"}}'


def _value(points: list[tuple[float, float]], at: float) -> float:
    """On the straight line between the points on either side; level before the first and after the last."""
    index = bisect_right(points, at, key=lambda point: point[0])
    (start, low), (end, high) = points[max(index - 1, 0)], points[min(index, len(points) - 1)]
    return low + (high - low) * (at - start) / (end - start) if end > start else low


class _Handler(BaseHTTPRequestHandler):
    server: "MetricServer"

    def log_message(self, format: str, *args: Any) -> None:
        """Logs nothing, since the progress bar uses standard error."""

    def do_GET(self) -> None:
        self._reply(urlsplit(self.path).query)

    def do_POST(self) -> None:
        self._reply(self.rfile.read(int(self.headers["Content-Length"])).decode())

    def _reply(self, form: str) -> None:
        body = json.dumps(self.server.answer(dict(parse_qsl(form)))).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


class MetricServer(ThreadingHTTPServer):
    """Answers a case's named queries in the form of Prometheus's range queries. It knows no PromQL."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.series: dict[str, tuple[str, list[tuple[float, float]]]] = {}
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def show(self, case: given.Case, now: datetime) -> None:
        self.series = {
            _selector(service.name, name): (
                service.name,
                sorted((now.timestamp() + at, value) for at, value in points.items()),
            )
            for service in case.services
            for name, points in service.metrics.items()
        }

    def answer(self, asked: dict[str, str]) -> dict[str, Any]:
        queries = _IN_BATCH.findall(asked["query"]) or [asked["query"]]
        if not self.series.keys() >= set(queries):
            return {"status": "error", "error": "only the services' named queries can be answered here"}
        moments = range(int(asked["start"]), int(asked["end"]) + 1, int(asked["step"]))
        result = [
            {
                "metric": {"service": service, **({PLACE: str(place)} if queries[1:] else {})},
                "values": [[at, str(_value(points, at))] for at in moments],
            }
            for place, (service, points) in enumerate(self.series[query] for query in queries)
        ]
        return {"status": "success", "data": {"resultType": "matrix", "result": result}}
