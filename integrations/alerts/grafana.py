"""Grafana Alerting's webhook, which is Alertmanager's with additions."""

from dataclasses import replace
from typing import Any

from integrations.alerts import alertmanager
from integrations.alerts.reports import Delivery, Json, Report, text, words

# Grafana gives these names to the failures of any rule.
SHARED_NAMES = ("DatasourceNoData", "DatasourceError")


def _read_alert(alert: Json) -> Report | None:
    report = alertmanager.read_alert(alert)
    if report.name == "TestAlert" and report.labels.get("instance") == "Grafana":
        return None  # the contact point's Test button, whose alert would never clear
    if report.name in SHARED_NAMES and (rule := report.labels.get("rulename")):
        report = replace(report, name=f"{report.name}: {rule}")
    # An ending has a reason only when the rule did not see the value recover: MissingSeries, Paused and so on.
    if report.status == "resolved" and words(alert.get("annotations")).get("grafana_state_reason"):
        report = replace(report, status="vanished")
    if values := text(alert.get("valueString")):
        report = replace(report, description=f"{report.description}\n{values}".strip())
    return report


def read(body: Any) -> Delivery:
    return alertmanager.read(body, _read_alert)
