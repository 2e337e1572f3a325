import io
from datetime import UTC, datetime, timedelta

import pytest
import yaml
from django.core.management import call_command

from seconder import doctor
from tests.support import monitoring


class Discovered:
    def __init__(self, folder, *arguments):
        output, notes = io.StringIO(), io.StringIO()
        call_command("discover", *arguments, stdout=output, stderr=notes)
        self.notes, self.file = notes.getvalue(), folder / "draft.yaml"
        self.file.write_text(output.getvalue())
        self.services = {entry.pop("name"): entry for entry in yaml.safe_load(output.getvalue())["services"]}

    def doctor(self):
        """Loads the draft, and gives the level of each finding about a service."""
        call_command("load", "services", str(self.file), stdout=io.StringIO())
        found = [
            one
            for one in doctor.findings()
            if one.subject.startswith(("metrics of", "restart of", "rollback of", "scaling of"))
        ]
        return {one.subject: one.level if one.level == "ok" else one.text for one in found}


@pytest.fixture
def discover(tmp_path, monkeypatch):
    monkeypatch.delenv("PROMETHEUS_URL", raising=False)
    return lambda *arguments: Discovered(tmp_path, *arguments)


@pytest.fixture
def scraped(tmp_path, monkeypatch, request):
    """Starts a real Prometheus with five minutes of counters, each given by its rate, and of gauges."""

    def start(counters, gauges):
        now = datetime.now(UTC)
        times = {now - timedelta(seconds=300 - second): second for second in range(0, 301, 30)}
        history = {name: {at: 900 + rate * s for at, s in times.items()} for name, rate in counters.items()}
        history |= {name: dict.fromkeys(times, value) for name, value in gauges.items()}
        server = monitoring.prometheus(tmp_path, {}, history)
        monkeypatch.setenv("PROMETHEUS_URL", server.__enter__())
        request.addfinalizer(lambda: server.__exit__(None, None, None))
        return int(now.timestamp())

    return start
