"""Incidents with their alerts, as JSON: one by one for the API, and as a digest for a model or an approver."""

from collections.abc import Sequence
from itertools import islice
from typing import Any, Self

from pydantic import BaseModel

from core.text import shorten
from incidents.alerts import queries
from incidents.models import Incident, incident_id
from incidents.records import BRIEF_SUMMARY, IncidentRecord, Time

DIGEST_LABELS = 8
DIGEST_LABEL = 60


class AlertRecord(BaseModel, from_attributes=True):
    name: str
    status: str
    severity: str
    source: str
    summary: str
    description: str
    labels: dict[str, str]
    url: str
    started_at: Time
    ended_at: Time | None
    flapping: bool


class AlertKind(BaseModel):
    """Alerts with one name and status. The text and labels are those of one of them."""

    name: str
    status: str
    count: int
    started_at: Time
    summary: str
    labels: dict[str, str]

    @classmethod
    def from_kind(cls, kind: queries.Kind) -> Self:
        alert = kind.example
        labels = islice(((k, v) for k, v in sorted(alert.labels.items()) if k != "alertname"), DIGEST_LABELS)
        return cls(
            name=alert.name,
            status=alert.status,
            count=kind.count,
            started_at=kind.started_at,
            summary=shorten(f"{alert.summary}\n{alert.description}".strip(), BRIEF_SUMMARY),
            labels={shorten(name, DIGEST_LABEL): shorten(value, DIGEST_LABEL) for name, value in labels},
        )


class _WithAlerts(IncidentRecord):
    follows: str | None  # the last incident that the same alert belonged to
    alert_state: str | None
    flapping: bool
    alert_counts: dict[str, int]
    alerts_truncated: bool


class IncidentDigest(_WithAlerts):
    alerts: list[AlertKind]


class IncidentInFull(_WithAlerts):
    alerts: list[AlertRecord]


def _common(incident: Incident, counts: dict[str, int], listed: int) -> dict[str, Any]:
    return {
        **dict(IncidentRecord.of(incident)),
        "follows": incident_id(incident.follows_id) if incident.follows_id else None,
        "alert_state": incident.alert_state or None,
        "flapping": bool(incident.flapping_until),
        "alert_counts": counts,
        "alerts_truncated": listed < sum(counts.values()) + incident.unsent_count,
    }


def digest(incident: Incident) -> IncidentDigest:
    kinds = [AlertKind.from_kind(kind) for kind in queries.kinds(incident)]
    counts = queries.counts(incident)
    return IncidentDigest(**_common(incident, counts, sum(kind.count for kind in kinds)), alerts=kinds)


def in_full(incidents: Sequence[Incident], limit: int = queries.MAX_SHOWN) -> list[IncidentInFull]:
    shown = queries.shown(incidents, limit)
    return [
        IncidentInFull(
            **_common(incident, shown[incident.number].counts, len(shown[incident.number].alerts)),
            alerts=[AlertRecord.model_validate(alert) for alert in shown[incident.number].alerts],
        )
        for incident in incidents
    ]
