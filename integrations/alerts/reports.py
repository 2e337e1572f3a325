"""The shape that every format is read into, and the pieces that they share."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

from integrations.errors import IntegrationError
from integrations.files.dates import YEARS
from integrations.files.documents import MAX_DELIVERY_VALUES, excess
from integrations.files.severity import Severity, severity_of

MAX_ALERTS = 100_000
DEFAULT_SEVERITY: Severity = "SEV2"

Status = Literal["firing", "resolved", "vanished"]
Json = dict[str, Any]


@dataclass(slots=True)  # not frozen, which would slow a storm
class Report:
    """What a monitor says of one alert.

    Some monitors name each firing by `started_at`. The others send events, which `at` puts in order.
    """

    fingerprint: str
    status: Status
    name: str
    severity: Severity
    summary: str = ""
    description: str = ""
    service: str = ""  # where the format has a field for it; otherwise the labels say
    labels: Mapping[str, str] = field(default_factory=dict)
    runbook: str = ""
    url: str = ""
    started_at: datetime | None = None
    at: datetime | None = None
    follow_up: bool = False  # news of an alert that was already firing, such as an acknowledgement


@dataclass(frozen=True)
class Delivery:
    reports: list[Report]
    skipped: list[str] = field(default_factory=list)  # why, for each alert that could not be read
    group: str = ""  # the sender's name for the alerts that it sends together
    left_out: int = 0  # how many of them it cut from this delivery, while some still fire
    route: str | None = None  # from a monitor that repeats what still fires: alerts on one route repeat alike
    watchdogs: list[Report] = field(default_factory=list)
    ignored: int = 0  # alerts that only steer the monitor itself

    @property
    def accepted(self) -> int:
        return len(self.reports) + len(self.watchdogs) + self.ignored


def decode(body: bytes) -> Any:
    """Numbers stay text, so that no odd one can fail the whole delivery."""
    try:
        source = body.decode("utf-8-sig")
        if cause := excess(source, MAX_DELIVERY_VALUES):
            raise IntegrationError(f"In the body, {cause}")
        return json.loads(source, strict=False, parse_int=str, parse_float=str, parse_constant=str)
    except UnicodeDecodeError as error:
        raise IntegrationError(f"The body is not UTF-8, as JSON must be (byte {error.start + 1}).") from None
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise IntegrationError(f"The body is not JSON: {error.msg} ({place}).") from None
    except RecursionError:
        raise IntegrationError("The JSON is nested too deeply.") from None


def read_each(items: list[Any], read: Callable[[Json], Report | None]) -> tuple[list[Report], list[str]]:
    """An alert that cannot be read is skipped, unless that leaves nothing."""
    if len(items) > MAX_ALERTS:
        raise IntegrationError(f"A delivery holds at most {MAX_ALERTS:,} alerts, not {len(items):,}.")
    reports, skipped = [], []
    for number, item in enumerate(items, 1):
        try:
            if not isinstance(item, dict):
                raise IntegrationError("it is not a JSON object.")
            if report := read(item):
                reports.append(report)
        except IntegrationError as error:
            skipped.append(f"Alert {number}: {error}")
    if items and len(skipped) == len(items):
        raise IntegrationError(skipped[0])
    return reports, skipped


def text(value: Any) -> str:
    """A scalar, or a list of them. An object is no text."""
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, list):
        return ", ".join(item for item in value if isinstance(item, str)).strip()
    return str(value).lower() if isinstance(value, bool) else ""


def section(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def words(value: Any) -> dict[str, str]:
    """Labels or annotations. As in Prometheus, an empty one is none."""
    return {name: said for name, item in section(value).items() if (said := text(item))}


def folded(fields: Mapping[str, Any]) -> Json:
    """For names that people choose, and so write in any case."""
    return {name.strip().lower(): value for name, value in fields.items()}


def moment(value: Any) -> datetime | None:
    """From RFC 3339. None for anything else, such as Go's year 1, which stands for no time."""
    with suppress(ValueError):
        time = datetime.fromisoformat(text(value).upper())
        if time.year in YEARS:
            return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    return None


def severity(*said: Any) -> Severity:
    """From the first of these that is a known word."""
    return next(filter(None, (severity_of(text(word)) for word in said if word)), DEFAULT_SEVERITY)


def status(word: Any) -> Status:
    said = text(word).lower()
    if said not in ("firing", "resolved"):
        raise IntegrationError("its status must be firing or resolved.")
    return "firing" if said == "firing" else "resolved"
