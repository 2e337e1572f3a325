"""Asks a service how it is."""

import time
from dataclasses import dataclass
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from integrations import http, process
from integrations.errors import IntegrationError
from integrations.excerpts import one_line

MAX_TIMEOUT_S = 60
MAX_BODY = 256 * 1024
POLL_S = 0.25

Status = Literal["operational", "degraded", "down"]

# What a 2xx body's `status` can say to overrule its code.
REPORTED: dict[str, Status] = {
    **dict.fromkeys(("degraded", "warn", "warning"), "degraded"),
    **dict.fromkeys(("down", "fail", "failed", "error", "unhealthy"), "down"),
}


class HealthCheck(process.CommandConfig):
    url: http.Url | None = None
    timeout_s: float = Field(default=3, gt=0, le=MAX_TIMEOUT_S)

    @model_validator(mode="before")
    @classmethod
    def _bare_url(cls, data: Any) -> Any:
        return {"url": data} if isinstance(data, str) else data

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if bool(self.url) == bool(self.command):
            raise ValueError("give exactly one of `url` and `command`")
        return self


@dataclass(frozen=True)
class Health:
    status: Status
    detail: str


def probe(check: HealthCheck) -> Health:
    """Never raises: a check that cannot be made counts as down, and `detail` says why."""
    try:
        if check.url:
            return _from_answer(http.request("GET", check.url, timeout_s=check.timeout_s, max_body=MAX_BODY))
        assert check.command
        return _from_exit(process.run(check.command, timeout_s=check.timeout_s, cwd=check.cwd))
    except IntegrationError as error:
        return Health("down", one_line(str(error)))


def await_healthy(check: HealthCheck, within_s: float) -> Health:
    """Probes at least once, until the service is operational or the time is up. Returns the last answer."""
    deadline = time.monotonic() + within_s
    while (health := probe(check)).status != "operational" and time.monotonic() < deadline:
        time.sleep(POLL_S)
    return health


def _from_answer(response: http.Response) -> Health:
    if not response.ok:
        return Health("down", response.brief)
    body = response.json()
    said = body.get("status") if isinstance(body, dict) else None
    return Health(REPORTED.get(str(said).lower(), "operational"), response.brief)


def _from_exit(finished: process.Finished) -> Health:
    said = f": {one_line(finished.output)}" if finished.output else ""
    return Health("operational" if finished.exit_code == 0 else "down", f"The check {finished.ending}{said}")
