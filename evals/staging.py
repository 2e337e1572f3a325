"""Puts a case's services and incidents into an empty database and folder."""

from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from accounts.models import Team, User
from evals import case as given
from evals import logs, metrics
from incidents.changes.models import Change
from incidents.loading import runbooks
from incidents.loading.common import Options
from incidents.models import Incident, Service, incident_number
from incidents.oncall.models import Shift
from incidents.service_settings import ServiceSettings

HALF_A_SHIFT = timedelta(hours=12)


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
        (shelf := folder / "runbooks").mkdir()
        for slug, body in case.runbooks.items():
            (shelf / f"{slug}.md").write_text(body, encoding="utf-8")
        runbooks.load(shelf, Options())
    # Nobody ever signs. Without an approver, though, each proposal would tell the model that nobody can.
    User.objects.create(username="approver", is_approver=True)
    return User.objects.create(username="engineer", is_engineer=True)


def _service(service: given.Service, folder: Path, now: datetime) -> Service:
    """Its paths and commands are made here, so that no case can name a file, a program or an address."""
    config: dict[str, Any] = {
        "metrics": {name: metrics.selector(service.name, name) for name in service.metrics}
    }
    if service.can_restart:
        config["restart"] = {"command": ["true"]}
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
