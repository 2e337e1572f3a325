"""Deliveries as monitors write them, and a monitor that posts them."""

import hashlib
import json

from django.test import Client

from accounts import tokens
from tests.support import factories

NO_TIME = "0001-01-01T00:00:00Z"


def at(minute):
    return f"2025-03-31T14:{minute:02}:00.123456789Z"


def alert(name="HighErrorRate", *, start=0, end=None, notes=None, **labels):
    """In Alertmanager's form. A label given as None is left out."""
    labels = {"alertname": name, "service": "inventory", "severity": "warning", **labels}
    labels = {key: value for key, value in labels.items() if value is not None}
    return {
        "status": "firing" if end is None else "resolved",
        "labels": labels,
        "annotations": {"summary": "Lookups fail"} if notes is None else notes,
        "startsAt": at(start),
        "endsAt": NO_TIME if end is None else at(end),
        "generatorURL": "http://prometheus.example/graph",
        "fingerprint": hashlib.sha256(json.dumps(labels, sort_keys=True).encode()).hexdigest()[:16],
    }


def delivery(*alerts, **fields):
    return {"version": "4", "groupKey": "{}:{}", "status": "firing", "alerts": list(alerts), **fields}


def storm(size=6000, **fields):
    return delivery(*(alert(pod=f"pod-{number}", **fields) for number in range(size)))


def pagerduty_event(kind, status, minute, **data):
    incident = {"id": "Q1", "type": "incident", "status": status, "title": "Lookups fail", "urgency": "high"}
    incident |= {"service": {"summary": "Inventory"}, "priority": None, **data}
    return {"event": {"event_type": f"incident.{kind}", "occurred_at": at(minute), "data": incident}}


class Monitor:
    def __init__(self):
        self.token = tokens.issue(factories.user("monitor", "sender"), actor="test")

    def post(self, body, to="alertmanager/", headers=None):
        """With its token, unless other headers are given."""
        return Client(enforce_csrf_checks=True).post(
            f"/api/v1/alerts/{to}",
            body if isinstance(body, bytes) else json.dumps(body),
            content_type="application/json",
            headers={"Authorization": f"Bearer {self.token}"} if headers is None else headers,
        )

    def deliver(self, body, to="alertmanager/"):
        answer = self.post(body, to)
        assert answer.status_code == 200, answer.text
        return answer.json()

    def send(self, *alerts, **fields):
        return self.deliver(delivery(*alerts, **fields))
