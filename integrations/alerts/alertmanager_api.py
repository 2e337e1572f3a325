"""Alertmanager's API, version 2."""

import json
import os
from typing import Any

from integrations import http
from integrations.errors import IntegrationError

TIMEOUT_S = 10
MAX_BODY = 32 * 1024 * 1024  # about 40,000 alerts


def is_configured() -> bool:
    return bool(os.environ.get("ALERTMANAGER_URL", "").strip())


def suppressed_by_fingerprint() -> dict[str, bool]:
    """Every alert that has not ended, and whether it is silenced, inhibited or muted."""
    alerts = ask("GET", "alerts")
    try:
        return {str(alert["fingerprint"]): alert["status"]["state"] == "suppressed" for alert in alerts}
    except (LookupError, TypeError):
        raise IntegrationError("Alertmanager sent alerts in a form that Seconder cannot read.") from None


def check() -> str:
    """For `seconder doctor`. Raises IntegrationError with the cure."""
    count = len(suppressed_by_fingerprint())
    return f"Alertmanager at {http.origin(server())} lists its alerts ({count:,} now)."


def server() -> str:
    return http.server_in("ALERTMANAGER_URL", "http://localhost:9093")


def ask(method: str, endpoint: str, sent: Any = None) -> Any:
    url, token = f"{server()}/api/v2/{endpoint}", os.environ.get("ALERTMANAGER_TOKEN", "").strip()
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    content = None if sent is None else json.dumps(sent)
    headers |= {"Content-Type": "application/json"} if content else {}
    try:
        response = http.request(
            method, url, timeout_s=TIMEOUT_S, headers=headers, content=content, max_body=MAX_BODY
        )
    except IntegrationError as error:  # of the same class, which says whether the request was sent
        message = f"{error} Check Alertmanager, and ALERTMANAGER_URL."
        raise type(error)(message, retryable=error.retryable) from None
    if response.status in (401, 403):
        raise IntegrationError(
            f"Alertmanager refused access (HTTP {response.status}). Check ALERTMANAGER_TOKEN."
        )
    if response.cut:
        raise IntegrationError(f"Alertmanager's answer is over {MAX_BODY:,} bytes.")
    if not response.ok or (body := response.json()) is None:
        message = f"The server at ALERTMANAGER_URL did not answer as Alertmanager does ({response.brief})."
        may_have_acted = content and (response.ok or response.status >= 500)
        raise (http.NoAnswer if may_have_acted else IntegrationError)(message, retryable=response.retryable)
    return body
