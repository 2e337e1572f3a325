from approvals import forecast
from approvals.freezes import freezing
from approvals.models import Proposal
from tests.approvals.faults import reconfigure
from tests.support import factories
from tests.support.target import Target, propose_restart, sign


def restart(person, name="inventory"):
    return forecast.forecast(person, "restart_service", {"name": name})


def test_a_forecast_changes_nothing(engineer, approver, target):
    orders = factories.service("orders", depends_on=[target.service])
    factories.service("web", depends_on=[orders])
    factories.service("vault", owner="security", restricted=True, depends_on=[orders])
    target.healthy.touch()
    found = restart(engineer)
    assert (found.refusal, found.obstacles, found.joins, found.quorum) == (None, [], None, 1)
    assert [str(one) for one in found.dependents] == ["orders", "web"]
    assert (found.title, str(found.record)) == ("Restart inventory", "Never run through Seconder.")
    assert (Proposal.objects.count(), factories.events(), target.status) == (0, [], "down")


def test_a_faulty_request_gets_the_refusal_that_proposing_would(engineer, approver, target):
    factories.service("plain")
    assert restart(engineer, "plain").refusal.code == "no_executor"
    assert restart(engineer, "nothing").refusal.code == "not_found"
    assert restart(approver).refusal.code == "forbidden"


def test_it_names_what_would_hold_up_the_signature(target, admin):
    both = factories.user("max", "engineer", "approver")
    freezing.freeze(user=admin, service="", reason="Year-end close.")
    frozen, nobody = restart(both).obstacles
    assert ("Year-end close." in frozen, "Nobody is eligible" in nobody) == (True, True)
    reconfigure(target.service, approval={"self_approval": True})
    assert restart(both).obstacles == [frozen]


def test_it_follows_a_restart_that_does_not_help(engineer, approver, workers, tmp_path):
    Target(tmp_path, cured=False).create()
    proposal = propose_restart(engineer)
    assert restart(engineer).joins == proposal
    sign(approver, proposal)
    assert (restart(engineer).refusal.code, restart(engineer).title) == ("busy", "Restart inventory")
    workers.drain()
    found = restart(engineer)
    assert (found.record.runs, found.record.helped) == ([proposal], 0)
    assert str(found.record) == "Did not help the one time it ran."
    assert "cool-down" in found.obstacles[0]
