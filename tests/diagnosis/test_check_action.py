from django.utils import timezone

from agent.models import ToolState
from approvals.models import Proposal
from incidents.changes.models import Change
from tests.support import factories
from tests.support.target import Target, propose_restart, sign, watch


def restart(catalog, name="inventory", **more):
    return catalog.call("check_action", action="restart_service", arguments={"name": name, **more})


def test_it_forecasts_and_changes_nothing(catalog, target, approver):
    checkout = factories.service("checkout", depends_on=[target.service])
    factories.service("web", depends_on=[checkout])
    factories.service("vault", depends_on=[checkout], owner="security", restricted=True)
    result = restart(catalog, reason="As a model would add.")
    assert (result["accepted"], result["signatures_needed"], result["cautions"]) == (True, 1, [])
    assert [one["name"] for one in result["dependents"]] == ["checkout", "web"]
    assert "Never run through Seconder." in result["card"]
    assert target.stem not in str(result)
    assert (Proposal.objects.count(), target.restarts, factories.events("proposal")) == (0, 0, [])


def test_whether_it_helped_before(catalog, target, engineer, approver, workers, clock):
    proposal = propose_restart(engineer)
    assert f"proposal #{proposal.pk}" in restart(catalog)["card"]
    sign(approver, proposal)
    watch(workers, clock, 10)
    result = restart(catalog)
    assert (result["track_record"], result["runs"][0]["helped"]) == ("Helped the one time it ran.", True)
    assert "unlikely to last" in result["cautions"][0]


def test_a_restart_from_outside_counts(catalog, target):
    Change.objects.create(service=target.service, kind="Restart", time=timezone.now())
    assert "from outside Seconder" in restart(catalog)["cautions"][0]


def test_refusals_are_answers(catalog, tmp_path):
    Target(tmp_path).create()
    factories.service("web", depends_on=[factories.service("db")])
    result = restart(catalog, "db")
    assert (result["accepted"], result["dependents"]) == (
        False,
        [{"name": "web", "status": "unknown", "condition": "unknown"}],
    )
    assert "no way to be restarted" in result["card"]
    assert "There is no service 'nope'" in restart(catalog, "nope")["refusal"]
    assert "There is no action" in catalog.call("check_action", action="explode", arguments={})["refusal"]
    assert not catalog.call("check_action", action="restart_service", arguments={"name": 3})["accepted"]
    ToolState.objects.create(name="restart_service", disabled=True)
    assert "switched restart_service off" in restart(catalog)["refusal"]


def test_resolving_too_early(catalog, target):
    factories.incident(target.service, alert_state="firing")
    result = catalog.call("check_action", action="resolve_incident", arguments={"incident_id": "inc-1"})
    assert result["cautions"] == ["Its alerts are still firing.", "inventory is still down."]
