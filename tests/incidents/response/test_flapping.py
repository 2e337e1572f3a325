"""Alerts and health checks that fail, and those that keep turning."""

import pytest
from django.utils import timezone

from approvals.models import Proposal
from audit.models import Entry
from incidents import health
from incidents.alerts import health_checks
from incidents.models import Incident, Service
from tests.support import factories
from tests.support.alerts import alert
from tests.support.target import propose_resolving, sign

URL = "/api/v1/incidents/INC-001/"


@pytest.fixture
def check(target):
    """`check("x.x")` runs the scheduler's check three times. It fails at each x."""
    checks = health.Checks(0)

    def run(results):
        for result in results:
            target.healthy.unlink(missing_ok=True) if result == "x" else target.healthy.touch()
            checks.check(Service.objects.get())

    return run


def flap(monitor, cycles, then=lambda: None):
    for minute in cycles:
        monitor.send(alert(start=minute))
        then()
        monitor.send(alert(start=minute, end=minute))
        then()


@pytest.mark.parametrize("pause_s", [1, 400])
def test_twenty_cycles_send_at_most_four_messages_and_fill_no_log(
    channels, rota, monitor, api, wait, pause_s
):
    flap(monitor, range(5), lambda: wait(pause_s))
    wait(700)
    flap(monitor, range(5, 8), lambda: wait(pause_s))
    entries = Entry.objects.exclude(event="incident.escalated")
    so_far = entries.count()
    flap(monitor, range(8, 20), lambda: wait(pause_s))
    assert (entries.count(), Incident.objects.count()) == (so_far, 1)
    assert 1 <= len(channels.server.requests) <= 4
    incident = api.get(URL).json()
    assert (incident["flapping"], incident["alerts"][0]["flapping"], len(incident["alerts"])) == (
        True,
        True,
        20,
    )
    assert not Proposal.objects.filter(status="pending").exists()
    wait(1810)
    wait(310)
    assert not api.get(URL).json()["flapping"]
    assert Entry.objects.get(event="incident.settled").data == {"alert_state": "cleared"}
    assert Proposal.objects.filter(status="pending").count() == 1


def test_firings_far_apart_are_no_flapping(monitor, api):
    for hour in range(10, 15):
        for status in ("firing", "resolved"):
            monitor.deliver(
                {"title": "Backup", "status": status, "time": f"2025-03-31T{hour}:0{len(status)}:00Z"},
                "generic/",
            )
    incident = api.get(URL).json()
    assert (incident["flapping"], len(incident["alerts"])) == (False, 5)


@pytest.mark.parametrize("another_is_open", [False, True])
def test_a_flapping_alert_reopens_its_incident(channels, monitor, api, wait, another_is_open):
    flap(monitor, range(4))
    assert api.post(f"{URL}resolve/", {"rationale": "It seems to be over."}).status_code == 200
    if another_is_open:
        monitor.send(alert("Other"))
    wait()
    monitor.send(alert(start=9))
    wait()
    assert list(Incident.objects.filter(status="open").values_list("number", flat=True)) == [
        1 + another_is_open
    ]
    assert channels.heard("room")[-1] == ("Opened" if another_is_open else "Reopened")


def test_three_failures_running_open_an_incident_and_a_pass_clears_it(channels, check, api, wait):
    channels.set(room={})
    check("xx.xx")
    assert not Incident.objects.exists()
    check("xxx")
    wait()
    incident = api.get(URL).json()
    assert (incident["title"], incident["severity"]) == ("Health check failing: inventory is down", "SEV2")
    assert (len(incident["alerts"]), channels.heard("room")) == (1, ["Opened"])
    check(".")
    assert api.get(URL).json()["alert_state"] == "cleared"


def test_resolving_at_once_after_a_cure_needs_no_wait_for_the_next_check(check, target, api):
    check("xxx")
    target.healthy.touch()
    assert api.post(f"{URL}resolve/", {"rationale": "It was started by hand."}).status_code == 200


def test_a_check_that_still_fails_after_its_incident_is_resolved_opens_another_later(
    check, engineer, approver, clock
):
    check("xxx")
    sign(approver, propose_resolving(engineer))
    check("x")
    assert Incident.objects.count() == 1
    clock.advance(1000)
    check("x")
    assert Incident.objects.get(status="open").follows_id == 1


@pytest.mark.parametrize("cycle", ["x.", "xxx."])
def test_a_flapping_check_stays_in_one_incident_and_fills_no_log(channels, check, engineer, wait, cycle):
    channels.set(room={})
    check(cycle * 9)
    so_far = Entry.objects.count()
    check(cycle * 11)
    wait()
    assert (Entry.objects.count(), Incident.objects.count(), channels.heard("room")) == (
        so_far,
        1,
        ["Opened"],
    )
    assert 'data-state="flapping"' in factories.browser(engineer).get("/services/inventory/").text
    wait(310)
    check("..")
    assert not Service.objects.get().is_flapping
    assert Entry.objects.get(event="service.settled").data == {"after": {"status": "operational"}}


def test_the_alert_of_a_check_that_is_gone_vanishes(check):
    check("xxx")
    health_checks.end_unchecked()
    assert Incident.objects.get().alert_state == "firing"
    Service.objects.update(retired_at=timezone.now())
    health_checks.end_unchecked()
    assert Incident.objects.get().alert_state == "vanished"
