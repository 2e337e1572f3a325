"""Who may post, and what they are answered."""

import base64
import hmac
import json
import time

import pytest
from django.test import Client

from accounts import tokens
from audit.models import Entry
from incidents.alerts import webhooks
from incidents.alerts.models import Alert
from tests.support.alerts import alert, delivery, pagerduty_event

GRAFANA = json.dumps(delivery(alert())).encode()
PAGERDUTY = json.dumps(pagerduty_event("triggered", "triggered", 0)).encode()
BODIES = {"alertmanager": GRAFANA, "grafana": GRAFANA, "pagerduty": PAGERDUTY, "generic": {"title": "Full"}}


def signature(message, secret="new"):
    return hmac.new(secret.encode(), message, "sha256").hexdigest()


@pytest.fixture
def secrets(settings):
    settings.ALERT_SECRETS = {"grafana": ["old", "new"], "pagerduty": ["new"]}


@pytest.mark.parametrize("slash", ["/", ""])
@pytest.mark.parametrize("source", BODIES)
def test_every_route_takes_a_token_with_or_without_its_slash(monitor, source, slash):
    assert monitor.post(BODIES[source], source + slash, headers={}).status_code == 401
    assert not Alert.objects.exists()
    assert monitor.deliver(BODIES[source], source + slash) == {"accepted": 1, "skipped": 0, "reasons": []}
    assert Entry.objects.get(event="incident.opened").actor == "monitor"


def test_a_token_may_be_basic_authentications_password(monitor):
    pair = base64.b64encode(f"anyone:{monitor.token}".encode()).decode()
    assert monitor.post(GRAFANA, headers={"Authorization": f"Basic {pair}"}).status_code == 200


@pytest.mark.parametrize("header", ["Bearer wrong", "Bearer", "Basic x", "Basic /w==", "Digest x"])
def test_bad_credentials_are_told_the_cure(monitor, header):
    answer = monitor.post(GRAFANA, headers={"Authorization": header})
    assert (answer.status_code, answer["WWW-Authenticate"]) == (401, "Bearer")
    assert "sender's token" in answer.json()["detail"]


def test_only_senders_post(monitor, engineer):
    headers = {"Authorization": f"Bearer {tokens.issue(engineer, actor='test')}"}
    for route in ("alertmanager/", "alertmanager"):
        assert monitor.post(GRAFANA, route, headers).status_code == 403
    assert Client().get("/api/v1/alerts/alertmanager/").status_code == 405


def test_grafanas_signature_covers_the_body(monitor, secrets):
    headers = {"X-Grafana-Alerting-Signature": signature(GRAFANA)}
    assert monitor.post(GRAFANA + b" ", "grafana/", headers).status_code == 401
    assert monitor.post(GRAFANA, "alertmanager/", headers).status_code == 401
    assert monitor.post(GRAFANA, "grafana/", headers).status_code == 200
    assert Entry.objects.get(event="incident.opened").actor == "system:grafana"


@pytest.mark.parametrize(("age", "status"), [(0, 200), (3600, 401), (-3600, 401)])
def test_grafanas_timestamp_must_be_recent(monitor, secrets, age, status):
    stamp = str(int(time.time()) - age)
    signed = signature(f"{stamp}:".encode() + GRAFANA, "old")
    headers = {"X-Grafana-Alerting-Signature": signed, "X-Grafana-Alerting-Timestamp": stamp}
    assert monitor.post(GRAFANA, "grafana/", headers).status_code == status


@pytest.mark.parametrize(("used", "status"), [(["other", "new"], 200), (["other"], 401), ([], 401)])
def test_any_of_pagerdutys_signatures_may_match(monitor, secrets, used, status):
    signed = ", ".join(["v2=é", *(f"v1={signature(PAGERDUTY, one)}" for one in used)])
    assert monitor.post(PAGERDUTY, "pagerduty/", {"X-PagerDuty-Signature": signed}).status_code == status


def test_with_no_secret_set_no_signature_passes(monitor):
    answer = monitor.post(GRAFANA, "grafana/", {"X-Grafana-Alerting-Signature": signature(GRAFANA, "")})
    assert answer.status_code == 401
    assert "SECONDER_GRAFANA_SECRET" in answer.json()["detail"]


@pytest.mark.parametrize("item", ["{},", "[],", "0,"])
def test_a_body_that_would_swell_when_parsed_is_refused(monitor, item):
    answer = monitor.post(f'{{"alerts": [{item * 1_300_000} 0]}}'.encode())
    assert (answer.status_code, "which is the limit" in answer.json()["detail"]) == (400, True)


def test_the_body_limit_is_exact(monitor):
    assert monitor.post(GRAFANA.ljust(webhooks.MAX_BODY_BYTES)).status_code == 200
    answer = monitor.post(GRAFANA.ljust(webhooks.MAX_BODY_BYTES + 1))
    assert (answer.status_code, answer.json()["code"]) == (413, "too_large")
