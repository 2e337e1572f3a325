"""Senders' own signatures. Each check takes the request's headers, its exact body, and one shared secret."""

import hmac
import time
from collections.abc import Mapping

MAX_AGE_S = 300


def _signature(secret: str, message: bytes) -> str:
    return hmac.new(secret.encode(), message, "sha256").hexdigest()


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.strip().lower().encode(errors="replace"), expected.encode())


def grafana(headers: Mapping[str, str], body: bytes, secret: str) -> bool:
    if stamp := headers.get("X-Grafana-Alerting-Timestamp"):
        if not stamp.isdecimal() or abs(time.time() - float(stamp)) > MAX_AGE_S:
            return False
        body = f"{stamp}:".encode() + body
    return _same(headers.get("X-Grafana-Alerting-Signature", ""), _signature(secret, body))


def pagerduty(headers: Mapping[str, str], body: bytes, secret: str) -> bool:
    """It signs with the old and the new secret while one replaces the other."""
    expected = f"v1={_signature(secret, body)}"
    return any(_same(given, expected) for given in headers.get("X-PagerDuty-Signature", "").split(","))
