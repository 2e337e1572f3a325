"""A finding is about its own incident."""

import pytest

from tests.diagnosis.conftest import at
from tests.diagnosis.test_ranking import DISK, blaming, kinds, order

BUG = "ERROR KeyError: 'currency'"


def test_a_fault_that_began_after_the_cure_is_not_blamed(catalog):
    catalog.add("db", (DISK[0], 8, 30), calm=(-90, 30))
    catalog.add("web", (BUG, -2, 3), blaming("db", 8), calm=(-90, 30), calls=["db"])
    incident = catalog.incident("web", alert_state="cleared")
    incident.alerts.create(key="a", severity="SEV2", status="resolved", started_at=at(0), ended_at=at(4))
    [cause] = catalog.call("rank_causes", incident_id=incident.id)["causes"]
    assert (cause["service"], cause["remedy"], cause["no_remedy"]) == ("web", None, "the incident is over")


def test_a_store_s_earlier_fault_is_not_this_one_though_its_log_ends_with_it(catalog):
    catalog.add("db", ("FATAL sorry, too many clients already", -6, -4, 2), calm=None)
    catalog.add("web", (BUG, -1, 10, 5), calls=["db"])
    result = catalog.rank("web")
    assert (order(result)[0], result["thin"]) == ("web", False)


def test_errors_that_have_stopped_are_a_recovery(catalog):
    catalog.add("web", (BUG, -3, 2, 5))
    assert catalog.rank("web")["summary"] == "web is logging errors of its own. It has recovered."


@pytest.mark.parametrize("cure", ["rollback", "deploy"])
def test_what_cured_the_last_incident_is_no_suspect_and_nor_is_what_it_undid(catalog, cure):
    catalog.add("web", (BUG, -12, -8, 5), ("ERROR out of memory", -1, 10, 5))
    catalog.change("web", -13)
    catalog.change("web", -8, kind=cure)
    catalog.incident("web", opened_at=at(-11), resolved_at=at(-6), status="resolved")
    result = catalog.rank("web")
    assert (result["causes"][0]["kind"], "change" in kinds(result)) == ("memory", False)
    assert "that ended an earlier incident" in result["set_aside"][0]


def test_an_unrelated_service_is_no_guess_for_having_an_incident(catalog):
    for name in ("orders", "billing"):
        catalog.add(name, calm=None)
        catalog.incident(name).alerts.create(
            key=name, name="Down", severity="SEV1", status="firing", started_at=at(0)
        )
    assert order(catalog.call("rank_causes", incident_id="INC-002")) == ["billing"]


def test_a_firing_alert_that_nothing_explains_is_no_all_clear(catalog):
    catalog.add("web")
    result = catalog.rank("web", alert_state="firing")
    assert (result["causes"], result["thin"]) == ([], True)
    assert result["summary"].startswith("I could not find the cause.")


def test_a_caller_s_earlier_errors_do_not_clear_a_deploy(catalog):
    catalog.add("api", ("ERROR out of memory", -2, 10, 5))
    catalog.add("web", blaming("api", -9), calls=["api"])
    catalog.change("api", -2.1)
    assert catalog.rank("web")["causes"][0]["kind"] == "bad_deploy"


def test_what_ended_with_another_service_s_incident_does_not_date_this_one(catalog):
    catalog.add("db")
    catalog.add("web", (BUG, -9, -7, 5), (BUG, -1, 10, 5), calls=["db"])
    catalog.incident("db", opened_at=at(-8), resolved_at=at(-6), status="resolved")
    assert catalog.rank("web")["causes"][0]["began"] == "2023-03-14T08:59:00Z"


def test_nor_does_it_if_the_cure_was_noticed_at_once(catalog):
    catalog.add("db")
    catalog.add("web", (BUG, -4, -2, 5), (BUG, -1, 0, 5), calls=["db"], calm=(-90, 0))
    catalog.incident("db", opened_at=at(-3), resolved_at=at(-1.95), status="resolved")
    assert catalog.rank("web")["causes"][0]["began"] == "2023-03-14T08:59:00Z"


def test_a_caller_s_earlier_complaints_do_not_clear_a_deploy_that_brought_a_new_error(catalog):
    catalog.add("api", (BUG, -0.2, 0, 2), calm=(-90, 0))
    catalog.add("web", (blaming("api", -3)[0], -3, 0, 1), calls=["api"], calm=(-90, 0))
    catalog.change("api", -0.25)
    assert catalog.rank("api")["causes"][0]["kind"] == "bad_deploy"


def test_a_few_errors_a_minute_earlier_do_not_date_a_stream_of_them(catalog):
    catalog.add("web", (BUG, -3, -2.9, 1), (BUG, -1, 10, 1))
    assert catalog.rank("web")["causes"][0]["began"] == "2023-03-14T08:59:00Z"


@pytest.mark.parametrize(
    ("before", "after", "doubled"),
    [
        ("10", "2", 4),
        (None, "0", 1),
        ("2", "3", None),
        ("3", "3", None),
        (None, "3", None),
        ("3", "few", None),
    ],
)
def test_only_a_scaling_down_shows_that_replicas_are_short(catalog, before, after, doubled):
    scale = {"command": ["true", "{replicas}"], "min": 1, "max": 10}
    catalog.add("web", ("ERROR KeyError: 'currency'", -3, 10), scale=scale)
    if before:
        catalog.change("web", -100_000, kind="scale", version=before)
    catalog.change("web", -500)
    catalog.change("web", -4, kind="scale", version=after)
    cause = catalog.rank("web")["causes"][0]
    assert cause["reason"].endswith(f"soon after a change: scale {after}.")
    remedy = doubled and {"action": "scale_service", "arguments": {"name": "web", "replicas": doubled}}
    assert (cause["kind"] == "saturation", cause["remedy"]) == (bool(doubled), remedy)


def test_a_deploy_that_was_rolled_back_before_the_incident_is_over(catalog):
    catalog.add("web", (BUG, -9, 10))
    catalog.change("web", -10)
    catalog.change("web", -5, kind="rollback")
    assert catalog.rank("web")["causes"][0]["kind"] == "errors"


def test_an_alert_that_still_fires_does_not_hide_a_recovery(catalog):
    catalog.add(
        "web", ("ERROR too many open files", -3, 2, 5), status="operational", restart={"command": ["true"]}
    )
    incident = catalog.incident("web")
    incident.alerts.create(key="a", severity="SEV1", status="firing", started_at=at(0))
    [cause] = catalog.call("rank_causes", incident_id=incident.id)["causes"]
    assert (cause["ongoing"], cause["remedy"]) == (False, None)
