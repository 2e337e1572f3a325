from datetime import timedelta

from django.utils import timezone

from accounts import tokens
from accounts.models import Token
from incidents import queries
from incidents.alerts.queries import posters
from incidents.changes.models import Change
from incidents.models import Incident
from tests.support import factories
from tests.support.alerts import alert


def names(number=1):
    return sorted(map(str, posters(Incident.objects.get(number=number))))


def test_whoever_adds_or_ends_an_alert_is_a_poster_of_its_incident_alone(monitor):
    monitor.send(alert(), alert(service=None))
    monitor.token = tokens.issue(factories.user("other", "sender"), actor="test")
    monitor.send(alert())  # stores nothing
    assert names() == ["monitor"]
    monitor.send(alert(end=5))
    assert (names(1), names(2)) == (["monitor", "other"], ["monitor"])


def test_so_is_whoever_minted_the_token_in_the_day_before(monitor, admin):
    monitor.token = tokens.issue(factories.user("puppet", "sender"), actor="root")
    monitor.send(alert())
    assert names() == ["puppet", "root"]
    Token.objects.update(created_at=timezone.now() - timedelta(hours=25))
    assert names() == ["puppet"]


def test_a_change_keeps_who_posted_it(target, admin, client):
    token = tokens.issue(factories.user("ci", "sender"), actor="root")
    headers = {"Authorization": f"Bearer {token}"}
    client.post("/api/v1/changes/", {"service": "inventory"}, "application/json", headers=headers)
    assert sorted(map(str, queries.posters(Change.objects.all()))) == ["ci", "root"]
