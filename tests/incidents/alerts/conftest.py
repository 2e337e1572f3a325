from datetime import timedelta

import pytest
from django.utils import timezone

from incidents.alerts import silences, watchdogs
from tests.support import factories
from tests.support.alerts import Monitor


@pytest.fixture
def monitor(target):
    return Monitor()


@pytest.fixture
def incidents(admin):
    """All of them, oldest first, as the API gives them."""
    api = factories.api(admin)
    return lambda: api.get("/api/v1/incidents/").json()["results"][::-1]


@pytest.fixture
def wait(monkeypatch):
    """Moves Django's clock on, and does what the scheduler would."""
    real, ahead = timezone.now, []
    monkeypatch.setattr(timezone, "now", lambda: real() + sum(ahead, timedelta()))

    def wait(**time):
        ahead.append(timedelta(**time))
        silences.expire_unheard()
        watchdogs.announce_quiet()

    return wait
