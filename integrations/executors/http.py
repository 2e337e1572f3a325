"""Restarts a service by calling a URL."""

from integrations import http, variables
from integrations.executors.outcome import Outcome
from integrations.restart import Restart

MAX_OUTPUT = 8 * 1024


def execute(restart: Restart) -> Outcome:
    call = restart.http
    assert call
    headers = {"content-type": "application/json"} if call.content else {}
    headers |= {name.lower(): value for name, value in variables.fill(call.headers).items()}
    try:
        response = http.request(
            call.method,
            call.url,
            timeout_s=restart.timeout_s,
            headers=headers,
            content=call.content,
            max_body=MAX_OUTPUT,
        )
    except http.NoAnswer as error:
        return Outcome("unknown", f"{error} The request was sent, so it may have restarted the service.")
    return Outcome(
        "done" if response.ok else "failed",
        f"{http.origin(call.url)} answered HTTP {response.status}.",
        variables.hide(response.text, call.headers) + ("\n[the rest is left out]" if response.cut else ""),
    )


def check(restart: Restart) -> str:
    assert restart.http
    variables.fill(restart.http.headers)
    return f"The request is complete. {http.origin(restart.http.url)} was not called: that could restart it."
