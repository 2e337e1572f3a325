"""Sources that are huge, broken, slow or not the asker's to read."""

import threading
from datetime import timedelta

import pytest
from django.utils import timezone

from agent.models import ToolState
from diagnosis.gathering import gatherer, sampling
from integrations.logs.reading import read
from tests.diagnosis.test_ranking import DISK, blaming, order
from tests.support import factories, monitoring


@pytest.fixture
def records_read(monkeypatch):
    """With limits a tenth of their size, so that a small log is a busy one."""
    monkeypatch.setattr(sampling, "NEWEST_RECORDS", 300)
    monkeypatch.setattr(sampling, "SLICE_RECORDS", 25)
    counted = []

    def counting(*arguments):
        for record in read(*arguments):
            counted.append(record)
            yield record

    monkeypatch.setattr(sampling, "read", counting)
    return counted


def test_the_line_before_a_flood_is_found_without_reading_the_flood(catalog, records_read):
    flood = ("ERROR request 17 aborted", -21, 60, 1)
    catalog.add("db", ("FATAL out of memory", -21.1, -21.1), flood, calm=(-90, -21))
    [cause] = (result := catalog.rank("db"))["causes"]
    assert cause["reason"] == "db shows signs of running out of memory."
    assert cause["began"] == "2023-03-14T08:38:54Z"
    assert "counts come from a sample" in result["not_checked"][0]
    assert len(records_read) < 1000  # of over 5,000


def test_a_chronic_flood_is_still_chronic_when_sampled(catalog, records_read):
    catalog.add("db", ("ERROR request 17 aborted", -45, 20, 1), calm=(-45, 20))
    assert order(catalog.rank("db")) == []


def test_a_source_that_fails_is_named_and_lowers_confidence(catalog):
    catalog.add("db", DISK)
    catalog.add("mail", calm=None, logs={"files": [str(catalog.folder / "gone.log")]})
    catalog.write("queue", "")
    catalog.add("queue", calm=None)
    catalog.add("web", blaming("db"), calls=["db", "mail", "queue"])
    result = catalog.rank("web")
    assert result["causes"][0]["confidence"] == "medium"
    assert result["not_checked"][0].startswith("The log of mail could not be read: No log file matches")
    assert "The log of queue gave no lines." in result["not_checked"]


def test_a_source_that_hangs_is_left_behind(catalog, settings, monkeypatch):
    settings.AGENT_TOOL_TIMEOUT_S = 1
    released = threading.Event()
    monkeypatch.setattr(sampling, "take", lambda *arguments: released.wait(60))
    catalog.add("web")
    result = catalog.rank("web")
    released.set()
    assert result["thin"]
    assert result["not_checked"][0] == "The log of web could not be read: It did not answer in time."


def test_in_a_large_estate_the_blamed_are_looked_at_first(catalog, monkeypatch):
    monkeypatch.setattr(gatherer, "SPARE", 0)
    for number in range(60):
        catalog.add(f"idle-{number}", calm=(-1, 0))
    catalog.add("zone", DISK)
    catalog.add("web", blaming("zone"))
    result = catalog.rank("web")
    assert (order(result)[0], result["examined"]) == ("zone", ["web", "zone"])
    assert result["not_checked"][0].startswith("Nothing pointed at these services")


def test_with_time_to_spare_every_service_is_read(catalog):
    for number in range(45):
        catalog.add(f"idle-{number}", calm=(-1, 0))
    catalog.add("zone", DISK)
    result = catalog.rank(None)
    assert (order(result), len(result["examined"])) == (["zone"], 46)


def test_a_restricted_service_stays_out_of_sight(catalog):
    vault = catalog.add("vault", DISK, owner="security", restricted=True)
    catalog.add("web", ("ERROR dial tcp 10.0.0.9:8200: connection refused", -3, 10), calls=["vault"])
    result = catalog.rank("web")
    assert "vault" not in str(result)
    assert result["causes"][0]["against_restart"] == "its errors are about calls to something else"
    assert catalog.call("rank_causes", incident_id=factories.incident(vault).id)["code"] == "not_found"
    assert catalog.call("rank_causes", service="vault")["code"] == "not_found"


@pytest.mark.parametrize("effect", ["deny", "needs_approval"])
def test_it_is_no_way_round_the_policy(catalog, settings, tmp_path, effect):
    policy = tmp_path / "policy.yaml"
    policy.write_text(f"rules: [{{effect: {effect}, tools: ['*'], services: [db]}}]")
    settings.AGENT_POLICY_FILE = str(policy)
    catalog.add("db", DISK, status="down")
    catalog.add("web", blaming("db"), calls=["db"])
    result = catalog.rank("web")
    assert "No space" not in str(result)
    assert "The log of db could not be read" in str(result["not_checked"])


def test_it_is_no_way_round_the_off_switch(catalog):
    ToolState.objects.create(name="search_service_logs", disabled=True)
    catalog.add("web", DISK)
    assert "No space" not in str(catalog.rank("web"))


def test_secrets_and_long_lines_stay_out_of_the_result(catalog):
    catalog.add("web", ("ERROR login as password=hunter2hunter2 failed " + "x y " * 5000, -1, 0))
    result = catalog.rank("web")
    assert "hunter2" not in str(result)
    assert len(result["causes"][0]["evidence"][0]["line"]) < 600


def test_it_needs_an_incident_or_a_service(catalog):
    assert catalog.call("rank_causes")["code"] == "invalid"


@pytest.mark.system
def test_a_shift_in_a_metric_is_evidence(catalog, tmp_path, monkeypatch, chat):
    opened = timezone.now().replace(second=0, microsecond=0) - timedelta(hours=2)
    latency = {opened + timedelta(minutes=minute): 2 if minute > -5 else 0.1 for minute in range(-70, 61)}
    catalog.add("db", calm=None, metrics={"p99": "latency", "typo": "latency{", "unused": "absent_series"})
    catalog.add("web", calm=None, calls=["db"])
    with monitoring.prometheus(tmp_path, {}, {'latency{service="db"}': latency}) as url:
        monkeypatch.setenv("PROMETHEUS_URL", url)
        result = catalog.rank("web", opened_at=opened)
        answer = chat.say("metrics of db for the last 3 hours").answers[-1]
    assert result["causes"][0]["evidence"][0]["text"].startswith("Its metric p99 went from 0.1 to 2 at")
    assert result["not_checked"][0].startswith("Metrics of db:")
    assert "p99: last 2; went from 0.1 to 2" in answer
    assert "unused: No data." in answer
    assert "The metrics of db could not be read" in catalog.rank("web")["not_checked"][0]


def test_a_log_that_was_not_read_to_its_end_cannot_show_that_all_is_well(catalog, monkeypatch):
    def slowly(source, wanted, report):
        yield from read(source, wanted, report)
        report.stop("after 9 seconds")

    monkeypatch.setattr(sampling, "read", slowly)
    catalog.add("web")
    result = catalog.rank("web")
    assert (result["causes"], result["thin"]) == ([], True)
