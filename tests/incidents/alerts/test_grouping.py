"""Which incident an alert opens or joins, and what its ending does."""

from itertools import permutations

import pytest
from django.utils import timezone

from approvals.models import Proposal
from incidents.alerts import drafts, news
from incidents.alerts.models import Alert
from incidents.models import Incident
from tests.support import factories
from tests.support.alerts import alert, storm
from tests.support.target import propose_resolving, sign


def statuses(incident):
    return sorted(one["status"] for one in incident["alerts"])


@pytest.fixture
def resolve(engineer, approver):
    return lambda id_="INC-001": sign(approver, propose_resolving(engineer, id_))


def test_forty_alerts_make_one_incident_and_one_audit_entry(monitor, incidents):
    for number in range(40):
        monitor.send(alert(f"Rule{number % 3}", pod=str(number)))
    [incident] = incidents()
    assert (incident["service"], incident["title"]) == ("inventory", "Rule0: Lookups fail")
    assert statuses(incident) == ["firing"] * 40
    assert factories.events("incident") == ["incident.opened"]


def test_alerts_join_an_incident_that_a_person_opened(monitor, target, incidents):
    factories.incident(target.service, status="investigating")
    monitor.send(alert())
    [incident] = incidents()
    assert (incident["title"], incident["alert_state"]) == ("Stock lookups fail", "firing")


def test_a_repeat_adds_nothing(monitor, incidents):
    monitor.send(alert(), alert())
    before = incidents(), factories.events()
    monitor.send(alert())
    assert (incidents(), factories.events()) == before
    assert Alert.objects.count() == 1


@pytest.mark.parametrize("together", [False, True])
@pytest.mark.system
@pytest.mark.no_cover
def test_no_order_of_deliveries_leaves_an_ended_alert_firing_or_hides_a_live_one(monitor, together):
    life = [{"start": 0}, {"start": 0, "end": 5}, {"start": 10}, {"start": 10, "end": 15}]
    orders = [*permutations(life[:3]), *permutations(life)]
    for number, order in enumerate(orders):
        told = [alert(service=f"unlisted-{number}", **step) for step in order]
        for batch in [told] if together else [[one] for one in told]:
            monitor.send(*batch)
        rows = Alert.objects.filter(labels__service=f"unlisted-{number}")
        assert [one.started_at.minute for one in rows.filter(status="firing")] == [10] * (len(order) == 3)
        states = {one.incident.alert_state for one in rows if one.incident}
        assert states == {"firing"} if len(order) == 3 else states <= {"cleared"}
        assert len({one.incident_id for one in rows} - {None}) <= 1


def test_an_ending_counts_though_alertmanager_moved_the_start_back(monitor, incidents):
    monitor.send(alert(start=2))
    monitor.send(alert(start=1))
    monitor.send(alert(start=1, end=9))
    assert statuses(incidents()[0]) == ["resolved"]


def test_the_ending_of_an_earlier_firing_never_ends_this_one(monitor, incidents):
    monitor.send(alert(start=0))
    monitor.send(alert(start=10))
    monitor.send(alert(start=0, end=11))
    assert statuses(incidents()[0]) == ["firing", "resolved"]


def test_each_alert_goes_by_its_own_labels(monitor, incidents):
    factories.service("cart")
    monitor.send(alert(), alert(service=None, App="Cart"), commonLabels={"service": "inventory"})
    assert [one["service"] for one in incidents()] == ["inventory", "cart"]


def test_the_first_listed_label_that_names_a_service_wins(monitor, incidents, settings):
    factories.service("cart")
    settings.ALERT_SERVICE_LABELS = ["component", "workload", "service"]
    monitor.send(alert(component="api", workload="cart"))
    assert [one["service"] for one in incidents()] == ["cart"]


def test_a_service_is_found_as_people_type_it(monitor, incidents):
    monitor.send(alert("A", service="Inventory."), alert("B", service="ｉｎｖｅｎｔｏｒｙ"))
    assert [one["service"] for one in incidents()] == ["inventory"]


def test_alerts_without_a_known_service_group_by_its_name_or_else_their_own(monitor, incidents):
    unknown = [alert("A", service="支付"), alert("B", service="支付"), alert("A", service="ghost")]
    nameless = [alert("A", service=None), alert("A", service=None, pod="2"), alert("B", service=None)]
    monitor.send(*unknown, *nameless)
    found = incidents()
    assert [(one["service"], len(one["alerts"])) for one in found] == [(None, n) for n in (2, 1, 2, 1)]
    assert "支付, which is not in the catalog" in found[0]["summary"]


def test_an_ending_never_seen_opens_nothing_and_nor_does_its_late_firing(monitor, incidents):
    monitor.send(alert(end=5))
    monitor.send(alert())
    assert incidents() == []


def test_firing_again_after_the_resolution_opens_an_incident_that_follows_it(monitor, incidents, resolve):
    for number, start in enumerate((0, 10), 1):
        monitor.send(alert(start=start))
        monitor.send(alert(start=start, end=start + 5))
        resolve(f"INC-{number}")
    monitor.send(alert(start=20))
    assert [(one["status"], one["follows"]) for one in incidents()] == [
        ("resolved", None),
        ("resolved", "INC-001"),
        ("open", "INC-002"),
    ]


def test_an_alert_that_outlasts_its_incident_opens_another_after_a_grace(monitor, incidents, resolve):
    monitor.send(alert())
    resolve()
    monitor.send(alert())
    assert len(incidents()) == 1
    long_ago = timezone.now() - news.GRACE
    Incident.objects.update(opened_at=long_ago, resolved_at=long_ago)
    monitor.send(alert())
    monitor.send(alert())
    old, new = incidents()
    assert (statuses(old), statuses(new), new["follows"]) == (["moved"], ["firing"], "INC-001")
    assert "incident.alerts_cleared" not in factories.events()
    monitor.send(alert(end=50))
    assert incidents()[1]["alert_state"] == "cleared"


def test_an_incident_clears_with_its_last_alert(monitor, incidents):
    monitor.send(alert(pod="a"), alert(pod="b"))
    monitor.send(alert(pod="a", end=5), alert(pod="b"))
    assert incidents()[0]["alert_state"] == "firing"
    monitor.send(alert(pod="b", end=6), status="resolved")
    [incident] = incidents()
    assert (incident["status"], incident["alert_state"]) == ("open", "cleared")
    assert incident["alerts"][0]["ended_at"] == "2025-03-31T14:06:00Z"
    assert factories.events("incident") == ["incident.opened", "incident.alerts_cleared"]


def test_an_incident_does_not_look_cleared_between_two_chunks(monitor, monkeypatch):
    monkeypatch.setattr(drafts, "CHUNK_ALERTS", 1)
    monitor.send(alert(pod="a"))
    monitor.send(alert(pod="a", end=5), alert(pod="b"))
    assert factories.events("incident") == ["incident.opened"]


def test_alerts_that_the_monitor_cut_keep_an_incident_firing(monitor, incidents):
    monitor.send(alert(), truncatedAlerts=5)
    monitor.send(alert(end=5), truncatedAlerts=5)
    assert [(one["alert_state"], one["alerts_truncated"]) for one in incidents()] == [("firing", True)]
    monitor.send(alert(end=5), truncatedAlerts=5, status="resolved")
    assert incidents()[0]["alert_state"] == "cleared"


@pytest.mark.parametrize(
    ("word", "severity"),
    [
        ("critical", "SEV1"),
        ("P1", "SEV1"),
        ("Warning", "SEV2"),
        ("info", "SEV3"),
        ("odd", "SEV2"),
        (None, "SEV2"),
    ],
)
def test_severity_words(monitor, incidents, word, severity):
    monitor.send(alert(severity=word))
    assert incidents()[0]["severity"] == severity


def test_an_incident_is_named_after_its_worst_alert(monitor, incidents):
    monitor.send(alert("Slow", severity="info"), alert("Down", severity="critical", notes={}))
    assert [(one["title"], one["severity"]) for one in incidents()] == [("Down", "SEV1")]


def test_a_worse_alert_raises_the_severity_and_a_persons_downgrade_stands(monitor, incidents, engineer):
    monitor.send(alert())
    monitor.send(alert("Down", severity="critical"))
    assert incidents()[0]["severity"] == "SEV1"
    factories.api(engineer).patch("/api/v1/incidents/INC-001/", {"severity": "SEV3"})
    monitor.send(alert("Down", severity="critical"), alert("Down", severity="critical", pod="2"))
    assert incidents()[0]["severity"] == "SEV3"


def test_a_runbook_link_finds_the_loaded_runbook_or_else_the_services_stands(monitor, incidents):
    factories.runbook("kubernetes/kubepodcrashlooping")
    factories.service("cart", runbook="cart-down")
    link = "https://runbooks.example/runbooks/kubernetes/KubePodCrashLooping/#diagnosis"
    monitor.send(alert(notes={"runbook_url": link}), alert(service="cart", notes={"runbook_url": link[:25]}))
    assert [one["runbook"] for one in incidents()] == ["kubernetes/kubepodcrashlooping", "cart-down"]


def test_a_new_alert_makes_a_proposal_to_resolve_stale(monitor, engineer):
    monitor.send(alert())
    propose_resolving(engineer)
    monitor.send(alert())
    assert Proposal.objects.get().status == "pending"
    monitor.send(alert(pod="2"))
    assert Proposal.objects.get().status == "stale"


def test_many_alerts_are_cut_in_lists_and_digests_and_say_so(monitor, incidents, engineer):
    monitor.deliver(storm(130))
    monitor.send(alert(pod="pod-129", end=5))
    [listed] = incidents()
    assert (statuses(listed), listed["alerts_truncated"]) == (["firing"] * 100, True)
    assert (listed["alert_counts"]["firing"], listed["alert_counts"]["resolved"]) == (129, 1)
    api = factories.api(engineer)
    assert len(api.get("/api/v1/incidents/INC-001/").json()["alerts"]) == 130
    assert api.get("/api/v1/incidents/INC-001/alerts/").json()["results"][0]["status"] == "resolved"
    digest = api.post("/api/v1/tools/get_incident/", {"incident_id": "INC-001"}).json()["result"]["incident"]
    assert [(kind["status"], kind["count"]) for kind in digest["alerts"]] == [
        ("firing", 129),
        ("resolved", 1),
    ]
    assert "The first 100 are shown" in factories.browser(engineer).get("/incidents/INC-001/").text


def test_the_alerts_of_a_restricted_service_stay_with_its_team(monitor, engineer):
    factories.service("vault", owner="security", restricted=True)
    assert monitor.send(alert(service="vault")) == monitor.send(alert(service="ghost"))
    assert factories.api(engineer).get("/api/v1/incidents/INC-001/alerts/").status_code == 404
