"""PagerDuty's webhooks, version 3. One of its incidents is one alert here."""

from typing import Any

from integrations.alerts.reports import Delivery, Report, Status, moment, section, severity, text
from integrations.errors import IntegrationError

STATUSES: dict[str, Status] = {"triggered": "firing", "acknowledged": "firing", "resolved": "resolved"}
BEGINNINGS = ("incident.triggered", "incident.reopened")


def read(body: Any) -> Delivery:
    event = section(body).get("event")
    if not isinstance(event, dict):
        raise IntegrationError("The body must be a version 3 webhook: a JSON object with an `event`.")
    data = section(event.get("data"))
    id_, status = text(data.get("id")), STATUSES.get(text(data.get("status")))
    # Pings, notes and kinds yet to come. Refusing three in a row would switch the subscription off for a day.
    if data.get("type") != "incident" or not id_ or not status:
        return Delivery([])
    report = Report(
        fingerprint=id_,
        status=status,
        name=text(data.get("title")) or f"PagerDuty incident {id_}",
        severity=severity(section(data.get("priority")).get("summary"), data.get("urgency")),
        service=text(section(data.get("service")).get("summary")),
        url=text(data.get("html_url")),
        at=moment(event.get("occurred_at")),
        follow_up=event.get("event_type") not in BEGINNINGS,
    )
    return Delivery([report])
