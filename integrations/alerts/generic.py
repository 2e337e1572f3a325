"""Seconder's own format, for scripts: an alert, a list of them, or `{"alerts": [...]}`."""

import json
from typing import Any

from integrations.alerts import reports
from integrations.alerts.reports import Delivery, Json, Report, folded, moment, section, text, words
from integrations.errors import IntegrationError


def _read_alert(fields: Json) -> Report:
    alert = folded(fields)
    id_, title, service = (text(alert.get(name)) for name in ("id", "title", "service"))
    labels = words(alert.get("labels"))
    status = reports.status(alert.get("status") or "firing")
    if not title and not (id_ and status == "resolved"):
        raise IntegrationError("it needs a `title`.")
    at = moment(alert.get("time"))
    if alert.get("time") and not at:
        raise IntegrationError("its `time` must look like 2025-03-31T14:05:00Z.")
    return Report(
        fingerprint=id_ or json.dumps([service.lower(), title, labels], sort_keys=True),
        status=status,
        name=title or id_,
        severity=reports.severity(alert.get("severity"), folded(labels).get("severity")),
        description=text(alert.get("description")),
        service=service,
        labels=labels,
        runbook=text(alert.get("runbook")),
        url=text(alert.get("url")),
        at=at,
    )


def read(body: Any) -> Delivery:
    alerts = folded(section(body)).get("alerts", body)
    return Delivery(*reports.read_each(alerts if isinstance(alerts, list) else [alerts], _read_alert))
