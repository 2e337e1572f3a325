"""Small estates with real log files, and `rank_causes` through the API."""

from datetime import UTC, datetime, timedelta

import pytest
from django.template.loader import render_to_string

from incidents.changes.models import Change
from incidents.models import Service
from tests.support import factories

OPENED = datetime(2023, 3, 14, 9, 0, tzinfo=UTC)


def at(minutes):
    return OPENED + timedelta(minutes=minutes)


class Catalog:
    def __init__(self, folder, person):
        self.folder, self.api = folder, factories.api(person)

    def add(self, name, *streams, calls=(), calm=(-90, 10), **fields):
        """A stream is (text, from, to) in minutes from the incident, with a line every 20 s or as given."""
        if streams or calm:
            streams = [*streams, ("INFO handled request in 12 ms", *calm)] if calm else streams
            lines = [
                (at(start) + timedelta(seconds=second), text)
                for text, start, end, *every in streams
                for second in range(0, int((end - start) * 60) + 1, every[0] if every else 20)
            ]
            self.write(name, "".join(f"{time:%Y-%m-%dT%H:%M:%SZ} {text}\n" for time, text in sorted(lines)))
        if (log := self.folder / f"{name}.log").exists():
            fields.setdefault("logs", {"files": [str(log)]})
        return factories.service(name, depends_on=Service.objects.filter(name__in=calls), **fields)

    def write(self, name, text):
        (self.folder / f"{name}.log").write_text(text)

    def change(self, name, minutes, kind="deploy", version="v2", **fields):
        service = Service.objects.get(name=name)
        Change.objects.create(service=service, kind=kind, version=version, time=at(minutes), **fields)

    def incident(self, name, **fields):
        fields = {"opened_at": OPENED, "title": "Customers see failures", **fields}
        return factories.incident(Service.objects.filter(name=name).first(), **fields)

    def call(self, tool, **arguments):
        answer = self.api.post(f"/api/v1/tools/{tool}/", arguments).json()
        if "result" not in answer:
            return answer
        card = render_to_string("evidence/body.html", {"tool": tool, "arguments": {}, **answer})
        return {**answer["result"], "card": card.split('<details class="raw">')[0]}

    def rank(self, name, **fields):
        return self.call("rank_causes", incident_id=self.incident(name, **fields).id)


@pytest.fixture
def catalog(engineer, tmp_path):
    return Catalog(tmp_path, engineer)
