"""When an incident's alerts have all cleared, resolving it is proposed."""

import pytest

from agent import auto_resolve
from agent.models import AutoResolve
from approvals import proposing
from approvals.models import Proposal
from core.jobs import work
from incidents import actions
from incidents.models import Incident
from tests.support import factories
from tests.support.alerts import Monitor, alert
from tests.support.target import sign


@pytest.fixture
def monitor(target, settings):
    """Its one alert has fired and cleared. tests/incidents/response has the wait that follows."""
    settings.RESOLVE_AFTER_S = 0
    monitor = Monitor()
    monitor.send(alert())
    monitor.send(alert(end=5))
    return monitor


def test_resolving_is_proposed_once_and_waits_for_a_signature(monitor, workers, approver, model):
    workers.drain()
    monitor.send(alert(end=5))
    workers.drain()
    proposal = Proposal.objects.get()
    assert (proposal.title, str(proposal.requested_by)) == ("Resolve INC-001", "system:agent")
    assert "All of its alerts have cleared" in factories.browser(approver).get("/incidents/INC-001/").text
    assert (Incident.objects.get().status, model.requests) == ("open", [])
    sign(approver, proposal)
    assert Incident.objects.get().status == "resolved"


def test_a_flapping_alert_leaves_one_pending_proposal(monitor, workers):
    workers.drain()
    monitor.send(alert(start=10))
    monitor.send(alert(start=10, end=15))
    workers.drain()
    assert [one.status for one in Proposal.objects.order_by("id")] == ["stale", "pending"]


@pytest.mark.parametrize("meanwhile", ["fired", "resolved"])
def test_nothing_is_proposed_if_things_moved_on(monitor, workers, meanwhile, caplog):
    if meanwhile == "fired":
        monitor.send(alert(start=10))
    else:
        actions.mark_resolved(Incident.objects.get())
    workers.drain()
    assert (Proposal.objects.count(), AutoResolve.objects.exclude(state="done").count()) == (0, 0)
    assert "was not proposed" not in caplog.text


def test_they_are_proposed_one_at_a_time_and_each_wakes_the_next(monitor, workers):
    monitor.send(alert(service="ghost"))
    monitor.send(alert(service="ghost", end=5))
    first = work.claim(AutoResolve, AutoResolve.objects.earliest("id").pk)
    workers.drain()
    assert not Proposal.objects.exists()
    auto_resolve.perform(first)
    workers.drain()
    assert [one.target for one in Proposal.objects.order_by("id")] == ["INC-001", "INC-002"]


@pytest.mark.parametrize(("attempts", "state"), [(0, "queued"), (auto_resolve.MAX_ATTEMPTS - 1, "done")])
def test_a_failure_is_tried_again_but_not_for_ever(monitor, workers, monkeypatch, attempts, state):
    monkeypatch.setattr(proposing, "prepare", lambda *_: 1 / 0)
    AutoResolve.objects.update(attempts=attempts)
    workers.drain()
    assert AutoResolve.objects.get().state == state
