"""Alertmanager's webhook, version 4."""

import json
from collections.abc import Callable
from typing import Any

from integrations.alerts import reports
from integrations.alerts.reports import Delivery, Json, Report, folded, moment, section, text, words
from integrations.errors import IntegrationError

# kube-prometheus's alerts that report no fault. DeadMansSwitch is Watchdog's earlier name.
WATCHDOGS = ("Watchdog", "DeadMansSwitch")
INHIBITOR = "InfoInhibitor"


def read_alert(alert: Json) -> Report:
    labels, notes = words(alert.get("labels")), folded(words(alert.get("annotations")))
    fingerprint = text(alert.get("fingerprint"))
    if not labels and not fingerprint:
        raise IntegrationError("it has neither labels nor a fingerprint.")
    status = reports.status(alert.get("status"))
    said = notes | folded(labels)
    summary = notes.get("summary") or notes.get("title", "")
    return Report(
        fingerprint=fingerprint or json.dumps(labels, sort_keys=True),
        status=status,
        name=labels.get("alertname") or summary or "Unnamed alert",
        severity=reports.severity(said.get("severity"), said.get("priority")),
        summary=summary,
        description=notes.get("description") or notes.get("message", ""),
        labels=labels,
        runbook=said.get("runbook_url") or said.get("runbook", ""),
        url=text(alert.get("generatorURL")),
        started_at=moment(alert.get("startsAt")),
        at=moment(alert.get("endsAt")) if status == "resolved" else None,
    )


def read(body: Any, read_one: Callable[[Json], Report | None] = read_alert) -> Delivery:
    alerts = section(body).get("alerts")
    if not isinstance(alerts, list):
        raise IntegrationError("The body must be a JSON object with a list called `alerts`.")
    found, skipped = reports.read_each(alerts, read_one)
    cut = text(body.get("truncatedAlerts"))[:9]
    # The group's own status is `resolved` only when the alerts that were cut are too.
    left_out = int(cut) if cut.isdecimal() and body.get("status") != "resolved" else 0
    group = text(body.get("groupKey"))
    # A group's key is ROUTE:{LABELS}.
    route = text(body.get("externalURL")), text(body.get("receiver")), group.rpartition(":{")[0]
    return Delivery(
        [report for report in found if report.name not in (*WATCHDOGS, INHIBITOR)],
        skipped,
        group=group,
        left_out=left_out,
        route=" ".join(route),
        watchdogs=[report for report in found if report.name in WATCHDOGS],
        ignored=sum(report.name == INHIBITOR for report in found),
    )
