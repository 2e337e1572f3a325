"""What the doctor notices when several processes share a database."""

import pytest
from django.db import connection
from django.utils import timezone

from core.jobs import heartbeats
from core.models import Heartbeat
from seconder import doctor


def finding(subject):
    return next((one for one in doctor.findings() if one.subject == subject), None)


def test_web_processes_with_different_secret_keys(db, settings, monkeypatch):
    def beat(process, role, key):
        settings.SECRET_KEY = key
        monkeypatch.setattr(heartbeats, "process_name", lambda: process)
        heartbeats.beat(role)

    beat("north:1", "web", "shared")
    beat("south:1", "web", "shared")
    beat("south:2", "tools", "a worker signs nothing with it")
    assert finding("secret key") is None
    beat("west:1", "web", "made in its own data folder")
    found = finding("secret key")
    assert found.level == "FAIL"
    assert "west:1" in found.text
    assert "SECONDER_SECRET_KEY" in found.text


@pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite has no limit on connections")
def test_more_workers_than_postgresql_has_connections_for(db):
    for role in ("web", *heartbeats.ROLES):
        Heartbeat.objects.create(process=role, role=role, seen_at=timezone.now())
    assert finding("connections").level == "ok"
    for name in ("second", "third"):
        Heartbeat.objects.create(process=name, role="agent", seen_at=timezone.now())
    assert finding("connections").level == "warn"
