"""Turns reports into unsaved alerts. This is the slow part of a delivery, so none of it holds the lock."""

from collections.abc import Iterator
from datetime import datetime
from functools import cache
from itertools import islice, starmap
from typing import NamedTuple

from django.utils import timezone

from core.text import shorten, storable
from incidents.alerts.models import Alert
from incidents.alerts.placing import Catalog, Place, key_of, slug
from incidents.models import MAX_TITLE
from integrations.alerts.reports import Report
from masking import mask_secrets

CHUNK_ALERTS = 100
CHUNK_INCIDENTS = 10
MAX_LABELS = 50
MAX_LABEL = 200
MAX_TEXT = 2000
# Read past a limit when masking, so that the cut cannot leave half a secret that no longer looks like one.
MASKING_MARGIN = 5000


class Draft(NamedTuple):
    report: Report
    place: Place
    alert: Alert  # unsaved


def _scope(named: tuple[str, ...]) -> str:
    return key_of(*map(slug, named)) if named else ""


def masked(text: str, limit: int) -> str:
    return shorten(mask_secrets(storable(text[: limit + MASKING_MARGIN])), limit)


def _masked_label(name: str, value: str) -> tuple[str, str]:
    """Together, since it may be the name that marks the value as a secret."""
    reach = MAX_LABEL + MASKING_MARGIN
    [(name, value)] = mask_secrets(storable({name[:reach]: value[:reach]})).items()
    return shorten(name, MAX_LABEL), shorten(value, MAX_LABEL)


class Drafter:
    """For one delivery. A storm's alerts are mostly the same text, so each piece is worked on once."""

    def __init__(self, source: str, due_at: datetime | None) -> None:
        self.source, self.due_at = source, due_at
        self.now = timezone.now()
        self.catalog = Catalog()
        self.masked = cache(masked)
        self.masked_label = cache(_masked_label)

    def _place(self, report: Report) -> Place:
        place = self.catalog.place(report)
        return place._replace(
            unknown_service=self.masked(place.unknown_service, MAX_LABEL),
            unknown_object=self.masked(place.unknown_object, MAX_LABEL),
        )

    def _alert(self, key: str, report: Report) -> Alert:
        is_link = report.url.startswith(("https://", "http://")) and len(report.url) <= MAX_TEXT
        ended_at = report.at or self.now
        started_at = report.started_at or ended_at
        return Alert(
            key=key,
            scope=_scope(self.catalog.named(report)),
            source=self.source,
            status=report.status,
            severity=report.severity,
            name=self.masked(report.name, MAX_TITLE),
            summary=self.masked(report.summary, MAX_TITLE),
            description=self.masked(report.description, MAX_TEXT),
            labels=dict(starmap(self.masked_label, islice(report.labels.items(), MAX_LABELS))),
            url=self.masked(report.url, MAX_TEXT) if is_link else "",
            started_at=started_at,
            ended_at=None if report.status == "firing" else min(ended_at, self.now),
            as_of=report.at,
            due_at=self.due_at if report.status == "firing" else None,
        )

    def chunks(self, reports: list[Report]) -> Iterator[list[Draft]]:
        """What fires goes before what ends, so that no incident looks cleared halfway through a delivery.

        Then the worst first, since an incident is named after the alert that opens it.
        """
        by_key: dict[str, list[Report]] = {}
        for report in reports:
            by_key.setdefault(key_of(self.source, report.fingerprint), []).append(report)
        places = {key: self._place(same[0]) for key, same in by_key.items()}
        order = {place: index for index, place in enumerate(dict.fromkeys(places.values()))}

        def rank(key: str) -> tuple[bool, int, str]:
            return by_key[key][-1].status != "firing", order[places[key]], by_key[key][0].severity

        chunk: list[Draft] = []
        met: set[Place] = set()
        for key in sorted(by_key, key=rank):
            for report in by_key[key]:
                place = places[key] if report is by_key[key][0] else self._place(report)
                draft = Draft(report, place, self._alert(key, report))
                met.add(draft.place)
                if len(chunk) == CHUNK_ALERTS or len(met) > CHUNK_INCIDENTS:
                    yield chunk
                    chunk, met = [], {draft.place}
                chunk.append(draft)
        if chunk:
            yield chunk
