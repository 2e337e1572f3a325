import pytest

from approvals import hooks
from approvals.effects.judging import DEADLINE_S, Sample, judge
from approvals.models import Proposal, Watch
from core.errors import Forbidden
from core.jobs import work
from incidents import health
from incidents.alerts.models import Alert
from tests.approvals.entry_points import now, page_of
from tests.approvals.faults import reconfigure
from tests.support import factories
from tests.support.alerts import Monitor, alert
from tests.support.models import call
from tests.support.target import Shop, propose, sign, step, watch

UP, DOWN = {"health": {"web": "operational"}}, {"health": {"web": "down"}}


def first_verdict(before, *phases, acted=True):
    """Each phase is the second at which it begins, and the state. Returns the effect, and when it was clear."""
    after = []
    for second in range(0, DEADLINE_S + 5, 5):
        state = [state for start, state in phases if start <= second][-1]
        after.append(Sample(after_s=second, anomalies_after_s=second, **state))
        if verdict := judge(Sample(**before), after, acted=acted):
            return verdict[0], second
    return None


@pytest.mark.parametrize(
    ("before", "phases", "verdict"),
    [
        (DOWN, [(0, UP)], ("helped", 10)),
        (DOWN, [(0, DOWN), (30, UP)], ("helped", 40)),
        (DOWN, [(0, DOWN)], ("no_change", 60)),
        (DOWN, [(0, UP), (5, DOWN)], ("no_change", 65)),
        (DOWN, [(0, {"health": {"web": "degraded"}})], ("unclear", 570)),
        (UP, [(0, DOWN)], ("worse", 20)),
        (UP, [(0, DOWN), (15, UP)], ("no_change", 570)),
        (UP | {"dependents": {"a": "operational"}}, [(0, UP | {"dependents": {"a": "down"}})], ("worse", 20)),
        (
            DOWN | {"dependents": {"a": "operational"}},
            [(0, DOWN | {"dependents": {"a": "down"}})],
            ("no_change", 60),
        ),
        (UP, [(0, UP), (200, UP | {"alerts": 1})], ("worse", 220)),
        (UP | {"alerts": 1}, [(0, UP | {"alerts": 1}), (300, UP)], ("helped", 310)),
        (UP | {"alerts": 1}, [(0, UP | {"alerts": 1})], ("no_change", 570)),
        (UP | {"alerts": 1}, [(0, UP | {"alerts": 2}), (200, UP)], ("helped", 210)),
        (UP | {"alerts": 1}, [(0, UP | {"alerts": 2})], ("worse", 570)),
        (UP | {"alerts": 1}, [(0, UP | {"vanished": 1})], ("unclear", 570)),
        (DOWN | {"alerts": 1}, [(0, UP | {"alerts": 1})], ("unclear", 570)),
        ({"anomalies": ["errors"]}, [(0, {"anomalies": []})], ("helped", 45)),
        (
            {"anomalies": ["errors"]},
            [(0, {"anomalies": []}), (20, {"anomalies": ["errors"]})],
            ("no_change", 570),
        ),
        ({"anomalies": ["errors"]}, [(0, {})], ("unclear", 570)),
        (DOWN | {"anomalies": ["errors"]}, [(0, UP)], ("helped", 10)),
        ({"anomalies": []}, [(0, {"anomalies": ["errors"]})], ("worse", 45)),
        ({}, [(0, {})], ("unclear", 570)),
    ],
)
def test_each_course_gets_its_verdict_as_soon_as_it_is_clear(before, phases, verdict):
    assert first_verdict(before, *phases) == verdict


def test_a_run_that_failed_gets_no_credit():
    assert first_verdict(DOWN, (0, UP), acted=False) == ("unclear", 10)


@pytest.fixture
def effect_of(approver, workers, clock):
    def run(proposal, seconds=30):
        workers.drain()
        sign(approver, proposal)
        watch(workers, clock, seconds)
        return now(proposal).effect

    return run


def roll_back(person):
    return propose(person, "rollback_service", name="shop")


def test_help_reaches_the_page_the_chat_and_the_log(shop, chat, model, approver, effect_of):
    model.will(call("get_service_status", name="shop"), call("rollback_service", name="shop"), "It ran.")
    chat.say("Roll it back")
    proposal = Proposal.objects.get()
    assert factories.api(approver).get(f"/api/v1/proposals/{proposal.pk}/").json()["effect"] is None
    assert effect_of(proposal) == chat.calls[-1]["result"]["effect"] == "helped"
    assert "shop: down before, operational after" in page_of(approver, proposal)
    assert (
        "shop went from down to operational" in factories.browser(chat.person).get(f"/chat/{chat.id}/").text
    )
    assert factories.events("action.") == ["action.started", "action.succeeded", "action.effect"]


@pytest.mark.parametrize("status", ["firing", "silenced", "vanished"])
def test_only_an_alerts_own_end_is_a_recovery(shop, engineer, effect_of, workers, clock, status):
    shop.healthy.touch()
    monitor = Monitor()
    monitor.send(alert(service="shop"))
    proposal = roll_back(engineer)
    assert effect_of(proposal, 0) == ""
    Alert.objects.update(status=status)
    watch(workers, clock, 120, every=60)
    assert now(proposal).effect == ""
    monitor.send(alert(service="shop", end=5))
    watch(workers, clock, 20)
    assert now(proposal).effect == "helped"


def test_after_worse_the_way_back_waits_for_a_signature(shop, approver, effect_of):
    shop.healthy.touch()
    shop.deploy("3", kind="scale")
    both = factories.user("kim", "engineer", "approver")
    proposal = propose(both, "scale_service", name="shop", replicas=0)
    assert effect_of(proposal) == "worse"
    back = Watch.objects.get(proposal=proposal).way_back
    assert (back.title, back.status, shop.ran) == ("Scale shop from 0 to 3", "pending", ["0"])
    assert back.get_absolute_url() in page_of(approver, proposal)
    with pytest.raises(Forbidden):
        sign(both, back)
    assert effect_of(back) == "helped"
    assert "things got worse" in str(propose(both, "scale_service", name="shop", replicas=0).evidence[0])


def test_a_plans_way_back_undoes_its_steps_in_reverse(shop, engineer, effect_of):
    shop.healthy.touch()
    shop.deploy("v3").deploy("3", kind="scale")
    steps = [step("scale", replicas=1), step("restart"), step("scale", replicas=5), step("rollback")]
    assert effect_of(propose(engineer, "run_plan", steps=steps)) == "worse"
    assert Proposal.objects.first().title == "Roll back shop from v2 to v3, then scale shop from 5 to 3"


def test_a_way_back_that_is_not_allowed_is_said_so(shop, engineer, effect_of):
    shop.healthy.touch()
    shop.deploy("99", kind="scale")
    proposal = propose(engineer, "scale_service", name="shop", replicas=0)
    assert (effect_of(proposal), Proposal.objects.count()) == ("worse", 1)
    assert "cannot be proposed: The services file allows" in now(proposal).effect_detail


def test_a_teams_tool_that_takes_a_dependent_down_is_worse(
    shop, engineer, tool_folder, effect_of, workers, clock
):
    cache = factories.service("cache")
    shop.service.depends_on.add(cache)
    shop.healthy.touch()
    health.refresh(shop.service)
    flush = {"description": "Flushes.", "command": ["rm", str(shop.healthy)], "services": ["cache"]}
    tool_folder.load({"flush.tool.yaml": flush})
    proposal = propose(engineer, "flush")
    assert (effect_of(proposal, 0), now(proposal).status) == ("", "succeeded")
    health.refresh(shop.service)
    watch(workers, clock, 30)
    assert now(proposal).effect_detail == (
        "Since the run, shop went from operational to down. Seconder knows no way back from it."
    )


def test_the_anomalies_behind_it_must_end(shop, engineer, approver, effect_of, workers, clock, monkeypatch):
    found = ["errors are up, with password=hunter2222"]
    monkeypatch.setattr(hooks, "anomalies", lambda *_: list(found))
    proposal = roll_back(engineer)
    assert effect_of(proposal, 60) == ""
    found.clear()
    watch(workers, clock, 40)
    assert now(proposal).effect == "helped"
    page = page_of(approver, proposal)
    assert ("errors are up" in page, "hunter2222" in page) == (True, False)


def test_a_fault_in_diagnosis_stops_neither_proposing_nor_watching(shop, engineer, effect_of, monkeypatch):
    for name in ("anomalies", "cautions"):
        monkeypatch.setattr(hooks, name, lambda *_: 1 / 0)
    proposal = roll_back(engineer)
    assert ("could not check" in str(proposal.evidence[0]), effect_of(proposal)) == (True, "helped")


@pytest.mark.parametrize(("version", "effect"), [("v1", "helped"), ("v3", "unclear")])
def test_another_change_takes_the_credit_and_an_echo_does_not(
    shop, engineer, effect_of, workers, clock, version, effect
):
    proposal = roll_back(engineer)
    effect_of(proposal, 0)
    shop.deploy(version)
    watch(workers, clock, 20)
    assert now(proposal).effect == effect


def test_the_next_run_ends_the_watch(shop, engineer, effect_of):
    first = propose(engineer, "scale_service", name="shop", replicas=0)
    effect_of(first, 0)
    assert (effect_of(roll_back(engineer)), now(first).effect) == ("helped", "unclear")


def test_with_nothing_to_go_by_it_is_unclear_at_once(shop, engineer, effect_of):
    reconfigure(shop.service, health=None, logs=None)
    assert effect_of(roll_back(engineer), 0) == "unclear"


@pytest.mark.parametrize(("gone_s", "effect"), [(20, "helped"), (3600, "unclear")])
def test_a_lost_watch_is_carried_on_unless_it_is_too_late(
    shop, engineer, effect_of, workers, clock, gone_s, effect
):
    proposal = roll_back(engineer)
    effect_of(proposal, 0)
    clock.advance(5)
    assert work.claim(Watch, proposal.watch.pk)
    clock.advance(gone_s)
    work.sweep()
    watch(workers, clock, 10)
    assert now(proposal).effect == effect


def test_what_never_ran_has_no_effect(shop, engineer, approver, workers, clock):
    proposal = sign(approver, roll_back(engineer))
    shop.deploy("v3")
    watch(workers, clock, 240, every=120)
    assert (now(proposal).effect, Watch.objects.get().state) == ("", "done")


def test_a_restricted_dependent_is_not_named(shop, tmp_path, engineer, approver, effect_of):
    Shop(tmp_path, "vault", owner="bank", restricted=True, depends_on=[shop.service]).create()
    proposal = roll_back(engineer)
    effect_of(proposal)
    assert "vault" not in str(Watch.objects.values().get())
