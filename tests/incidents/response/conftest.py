from datetime import timedelta

import pytest
import yaml
from django.utils import timezone

from approvals import transitions
from core.jobs import heartbeats, work
from incidents.alerts import flapping
from incidents.oncall.models import Shift
from incidents.response import escalation
from tests.support import factories
from tests.support.alerts import Monitor
from tests.support.http import Reply


class Channels:
    """Webhooks on a real server, reached through the real Apprise."""

    def __init__(self, server, path):
        self.server, self.path = server, path

    def set(self, **named):
        hook = self.server.url.replace("http", "json")
        entries = [{"name": name, "url": f"{hook}/{name}", **more} for name, more in named.items()]
        self.path.write_text(yaml.safe_dump({"channels": entries}))

    def messages(self, name):
        return [one.json for one in self.server.requests if one.path == f"/{name}"]

    def heard(self, name):
        return [one["title"].partition(":")[0] for one in self.messages(name)]


@pytest.fixture
def channels(db, server, settings, tmp_path):
    server.on("*", Reply(body="ok"))
    settings.NOTIFY_FILE, settings.SECONDER_URL = str(tmp_path / "notify.yaml"), "https://ops.example.com"
    made = Channels(server, tmp_path / "notify.yaml")
    made.set(
        room={"teams": ["stock"]}, other={"teams": ["web"]}, ann={"people": ["ann"]}, bo={"people": ["Bo"]}
    )
    return made


@pytest.fixture
def inventory(db):
    return factories.service("inventory", owner="stock", status="operational")


@pytest.fixture
def vault(db):
    return factories.service("vault", owner="security", restricted=True)


@pytest.fixture
def monitor(inventory):
    return Monitor()


@pytest.fixture
def api(engineer):
    return factories.api(engineer)


@pytest.fixture
def shift(db):
    def add(person, role="", days=0, **scope):
        start = timezone.now() + timedelta(days=days, hours=-1)
        Shift.objects.create(
            person=person, role=role, starts_at=start, ends_at=start + timedelta(days=1), **scope
        )

    return add


@pytest.fixture
def rota(shift, inventory):
    shift("Ann", "primary", team=inventory.owner)
    shift("Bo", "backup", team=inventory.owner)


@pytest.fixture
def wait(workers, clock):
    """Lets time pass, with a scheduler and a worker running."""

    def pass_time(seconds=0):
        workers.drain()
        clock.advance(seconds)
        heartbeats.beat("agent")
        transitions.end_stale()
        escalation.escalate_due()
        flapping.settle()
        work.sweep()
        workers.drain()

    return pass_time
