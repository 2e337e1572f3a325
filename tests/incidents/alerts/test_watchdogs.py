"""Alerts that report no fault."""

import pytest
from playwright.sync_api import expect

from incidents.alerts import watchdogs
from seconder import doctor
from tests.support import factories
from tests.support.alerts import Monitor, alert
from tests.support.http import Reply

QUIET = "Monitoring has gone quiet"


def watchdog(**fields):
    return alert("Watchdog", service=None, severity="none", **fields)


@pytest.fixture
def monitor(db):
    factories.service(status="operational")
    return Monitor()


@pytest.fixture
def page(engineer):
    return lambda path="/runbooks/": factories.browser(engineer).get(path).text


def test_they_open_nothing_and_the_alerts_beside_them_do(monitor, incidents, page):
    answer = monitor.send(watchdog(), alert("InfoInhibitor"), alert("DeadMansSwitch"), alert())
    assert (answer["accepted"], answer["skipped"]) == (4, 0)
    assert [[one["name"] for one in incident["alerts"]] for incident in incidents()] == [["HighErrorRate"]]
    assert QUIET not in page()


def test_one_that_stops_arriving_is_shown_on_every_page_until_it_is_back(monitor, wait, page):
    for _ in range(4):
        wait(minutes=1)
        monitor.send(watchdog(cluster="<eu>"))
    wait(minutes=2)
    assert QUIET not in page()
    wait(minutes=2)
    monitor.send(watchdog(cluster="us"))
    assert "Watchdog (cluster=&lt;eu&gt;) last arrived" in page()
    assert f"<h1>{QUIET}</h1>" in page("/")
    assert "Stop expecting" not in page()
    monitor.send(watchdog(cluster="<eu>"))
    assert QUIET not in page("/")


def test_its_ending_counts_at_once_unless_it_has_fired_since(monitor, page):
    monitor.send(watchdog())
    monitor.send(watchdog(end=5))
    assert QUIET in page()
    monitor.send(watchdog(start=10))
    monitor.send(watchdog(end=5))
    assert QUIET not in page()


def test_it_shows_that_alerts_are_connected(monitor, admin):
    assert "Next: connect alerts" in factories.browser(admin).get("/").text
    monitor.send(watchdog())
    assert "Next: connect alerts" not in factories.browser(admin).get("/").text


def test_an_admin_forgets_only_those_that_are_quiet(monitor, admin, page, wait):
    monitor.send(watchdog(cluster="eu", end=5), watchdog(cluster="us"))
    factories.browser(admin).post("/watchdogs/forget/")
    assert (QUIET in page(), factories.events("watchdog")) == (False, ["watchdog.forgotten"])
    wait(hours=25)
    assert "cluster=us" in page()


def test_doctor_names_a_quiet_monitor_and_an_alertmanager_that_refuses(monitor, server, monkeypatch):
    monitor.send(watchdog(cluster="eu", end=5))
    monkeypatch.setenv("ALERTMANAGER_URL", server.url)
    server.on("/api/v2/alerts", Reply(401))
    found = {one.subject: f"{one.level} {one.text}" for one in doctor.findings()}
    assert found["monitoring"].startswith("warn It has gone quiet: Watchdog (cluster=eu)")
    assert found["Alertmanager"] == "FAIL Alertmanager refused access (HTTP 401). Check ALERTMANAGER_TOKEN."


@pytest.mark.system
def test_an_open_page_shows_it_without_a_click(visit, monitor, admin):
    monitor.send(watchdog(cluster="eu", prometheus="monitoring/k8s"))
    visitor = visit(admin)
    monitor.send(watchdog(cluster="eu", prometheus="monitoring/k8s", end=5))
    watchdogs.announce_quiet()
    expect(visitor.page.locator("#standing")).to_contain_text(QUIET)
    expect(visitor.page.locator("h1")).to_have_text(QUIET)
    visitor.survey("quiet-monitoring")
    visitor.page.get_by_role("button", name="Stop expecting it").click()
    expect(visitor.page.get_by_text(QUIET)).to_have_count(0)
