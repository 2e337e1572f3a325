import html
import io
import re

import pytest
from django.core.management import CommandError, call_command

from approvals import decisions, execution
from approvals.freezes import freezing
from approvals.models import Execution, Proposal
from audit.receipts import issuing, receipt_format
from audit.signing import keys
from core.errors import Conflict, Forbidden, Refusal
from core.jobs import work
from integrations.executors import service_actions
from tests.approvals.entry_points import now, page_of
from tests.approvals.faults import Killed, audit_refusing, lapse_leases, reconfigure
from tests.support import factories
from tests.support.models import call
from tests.support.target import RATIONALE, Shop, propose, propose_restart, sign, step

STEPS = [step("scale", replicas=0), step("rollback"), step("restart"), step("scale", replicas=3)]


def plan(person, *steps):
    return propose(person, "run_plan", steps=list(steps or STEPS))


def statuses(person, proposal):
    return [
        one["status"]
        for one in factories.api(person).get(f"/api/v1/proposals/{proposal.pk}/").json()["steps"]
    ]


def one_step(proposal):
    work.perform(Execution._meta.label, proposal.execution.pk)


def during_a_step(monkeypatch, meanwhile):
    real = service_actions.execute
    monkeypatch.setattr(service_actions, "execute", lambda *given: (real(*given), meanwhile())[0])


def test_steps_run_in_order_and_allow_for_those_before(shop, engineer, approver, workers):
    factories.incident(shop.service)
    proposal = plan(engineer, *STEPS, {"action": "resolve_incident", "arguments": {"incident_id": "inc-1"}})
    assert proposal.steps[3].title == "Scale shop from 0 to 3"
    assert proposal.arguments["steps"][1]["arguments"]["version"] == "v1"
    sign(approver, proposal)
    while workers.published:
        work.perform(*workers.published[0])
        work.perform(*workers.published.pop(0))  # each message comes twice
    assert (now(proposal).status, shop.ran) == ("succeeded", ["0", "v1", "run", "3"])
    assert (statuses(engineer, proposal), now(proposal).incident.status) == (["succeeded"] * 5, "resolved")
    assert [one.kind for one in shop.service.changes.all()[:4]] == ["scale", "restart", "rollback", "scale"]
    assert "Roll back shop from v2 to v1" in page_of(approver, proposal)


@pytest.mark.parametrize(
    ("steps", "said"),
    [
        ([], "at least 1"),
        ([step("restart")] * 11, "at most 10"),
        ([step("restart"), {"action": "list_services"}], "Step 2: There is no action"),
        ([{"action": "run_plan", "arguments": {"steps": STEPS}}], "cannot be a step"),
        ([step("rollback"), step("rollback")], "only once"),
        ([step("restart"), step("scale", replicas=99)], "Step 2: .* 0 to 10"),
        ([step("restart", "vault")], "There is no service"),
    ],
)
def test_what_is_no_plan_is_refused(shop, engineer, tmp_path, steps, said):
    Shop(tmp_path, "vault", owner="bank", restricted=True).create()
    with pytest.raises(Refusal, match=said):
        propose(engineer, "run_plan", steps=steps)


def test_the_strictest_rules_hold_and_every_service_is_locked(shop, tmp_path, engineer, approver, second):
    Shop(tmp_path, "store", approval={"quorum": 2}).create()
    proposal = plan(engineer, step("restart"), step("restart", "store"))
    assert sign(approver, proposal).status == "pending"
    assert sign(second, proposal).status == "approved"
    with pytest.raises(Conflict, match="is under way"):
        propose_restart(engineer, "store")


def test_it_is_hidden_with_its_most_guarded_service(shop, tmp_path, approver):
    factories.incident(shop.service)
    Shop(tmp_path, "vault", owner="bank", restricted=True).create()
    proposal = plan(
        factories.user("kim", "engineer", teams=["bank"]), step("restart"), step("restart", "vault")
    )
    assert factories.api(approver).get(f"/api/v1/proposals/{proposal.pk}/").status_code == 404
    assert proposal.incident is None


def test_a_plan_gets_no_step_past_the_policy(shop, engineer, approver, tool_folder):
    proposal = plan(engineer)
    tool_folder.load(policy={"rules": [{"effect": "deny", "tools": ["restart_service"]}]})
    with pytest.raises(Conflict, match="Rule 1"):
        sign(approver, proposal)
    with pytest.raises(Refusal, match="Rule 1"):
        plan(engineer)


def test_a_step_that_fails_ends_the_rest(shop, engineer, carry_out):
    reconfigure(shop.service, rollback={"command": ["false", "{version}"]})
    done = carry_out(plan(engineer))
    assert (done.status, shop.ran) == ("failed", ["0"])
    assert done.outcome == "Step 2 of 4: The command exited with status 1. Steps 3 to 4 are skipped."
    assert statuses(engineer, done) == ["succeeded", "failed", "skipped", "skipped"]


@pytest.mark.parametrize("upset", ["edit", "deploy", "freeze", "revoke"])
def test_each_step_is_checked_again(shop, engineer, approver, workers, upset):
    proposal = sign(approver, plan(engineer))
    one_step(proposal)
    if upset == "edit":
        reconfigure(shop.service, restart={"command": ["true"]})
    elif upset == "deploy":
        shop.deploy("v3")
    elif upset == "freeze":
        freezing.impose(shop.service, RATIONALE, actor="test")
    else:
        approver.is_approver = False
        approver.save()
    workers.drain()
    assert (now(proposal).status, shop.ran) == ("failed", ["0"])


@pytest.mark.parametrize(
    ("during", "between", "status"),
    [("compose.yaml", "", "succeeded"), ("up.sh", "", "failed"), ("other", "compose.yaml", "failed")],
)
def test_an_earlier_step_may_rewrite_a_file_but_no_script(
    shop, engineer, approver, workers, tmp_path, during, between, status
):
    (tmp_path / "compose.yaml").write_text("v2")
    (tmp_path / "up.sh").write_text("true\n")
    here = {"cwd": str(tmp_path), "healthy_within_s": 0}
    rewrite = {"command": ["sh", "-c", 'echo "#$0" >> "$1$2"', "{version}", during[:1], during[1:]], **here}
    reconfigure(
        shop.service,
        health=None,
        rollback=rewrite,
        restart={"command": ["sh", "up.sh", "compose.yaml"], **here},
    )
    proposal = sign(approver, plan(engineer, step("rollback"), step("scale", replicas=1), step("restart")))
    one_step(proposal)
    (tmp_path / (between or "other")).write_text("edited")
    workers.drain()
    assert now(proposal).status == status


def test_a_freeze_that_is_lifted_during_a_step_has_still_ended_the_rest(
    shop, engineer, carry_out, monkeypatch
):
    during_a_step(
        monkeypatch, lambda: freezing.remove(freezing.impose(None, RATIONALE, actor="x"), actor="x")
    )
    done = carry_out(plan(engineer))
    assert (done.status, shop.ran, "frozen" in done.outcome) == ("failed", ["0"], True)


def test_stop_lets_the_running_step_finish(entry_point, shop, engineer, approver, workers, monkeypatch):
    proposal = plan(engineer)
    assert entry_point.act(engineer, proposal, "stop").status == 409
    sign(approver, proposal)
    with pytest.raises(Forbidden):
        decisions.stop(proposal.pk, user=factories.user("max", "engineer"))
    during_a_step(monkeypatch, lambda: entry_point.act(engineer, proposal, "stop"))
    workers.drain()
    assert (now(proposal).outcome.startswith("erin stopped it."), shop.ran) == (True, ["0"])
    assert statuses(engineer, proposal) == ["succeeded", "skipped", "skipped", "skipped"]


def test_stopped_before_it_began_nothing_runs(shop, engineer, approver, workers):
    proposal = sign(approver, plan(engineer, step("restart"), step("rollback")))
    assert decisions.stop(proposal.pk, user=approver).status == "withdrawn"
    workers.drain()
    assert (shop.ran, shop.status) == ([], "down")


def test_a_crash_between_steps_neither_repeats_nor_skips_one(shop, engineer, approver, workers):
    proposal = sign(approver, plan(engineer))
    for _ in STEPS:
        lost = work.claim(Execution, proposal.execution.pk)
        lapse_leases()
        execution.perform(lost)  # it was only slow
        one_step(proposal)
    assert (now(proposal).status, shop.ran) == ("succeeded", ["0", "v1", "run", "3"])


def test_a_step_whose_start_cannot_be_recorded_is_given_up(shop, engineer, approver, workers):
    proposal = sign(approver, plan(engineer))
    with audit_refusing("action.started"):
        workers.drain()
    assert (now(proposal).status, shop.ran) == ("failed", [])


def test_a_crash_in_a_step_is_unknown_and_the_receipt_covers_every_step(
    shop, engineer, approver, workers, monkeypatch
):
    def die():
        raise Killed

    proposal = sign(approver, plan(engineer))
    one_step(proposal)
    during_a_step(monkeypatch, die)
    with pytest.raises(Killed):
        one_step(proposal)
    lapse_leases()
    assert statuses(engineer, proposal) == ["succeeded", "unknown", "skipped", "skipped"]
    assert not shop.service.changes.filter(kind="rollback")
    assert (
        decisions.settle(proposal.pk, user=approver, succeeded=True, rationale=RATIONALE).status == "failed"
    )
    workers.drain()
    assert (shop.ran, shop.service.changes.filter(kind="rollback").count()) == (["0", "v1"], 1)
    receipt = receipt_format.check(issuing.issue(proposal.pk, actor="test").encode(), keys.trusted())
    assert [one.status for one in receipt.steps] == ["succeeded", "succeeded", "skipped", "skipped"]
    assert "Step 2, Roll back shop from v2 to v1: succeeded." in receipt_format.summary(receipt)
    assert "(recomputed)" in receipt_format.summary(receipt)
    auditor = factories.browser(factories.user("al", "auditor"))
    assert "Step 4: Scale shop from 0 to 3" in auditor.get(f"/audit/actions/{proposal.pk}/").text


def test_a_model_must_read_each_service_before_it_proposes_a_plan(shop, chat, model, carry_out):
    model.will(
        call("run_plan", steps=STEPS),
        call("get_service_status", name="shop"),
        call("run_plan", steps=STEPS),
        "Done.",
    )
    assert chat.say("Go").codes[0] == "not_read"
    assert "serves nobody" in chat.calls[-1]["result"]["outcome"]
    assert carry_out(Proposal.objects.get()).status == "succeeded"
    assert "Restart shop" in factories.browser(chat.person).get(f"/chat/{chat.id}/").text


def load_runbook(folder, block):
    (folder / "bad-deploy.md").write_text(
        f"# Bad deploy\n\n## Undo it\n\n```yaml seconder-plan\n{block}\n```\n"
    )
    call_command("load", "runbooks", str(folder / "bad-deploy.md"), stdout=io.StringIO())


def test_a_runbooks_plan_is_proposed_from_its_page(shop, engineer, approver, tmp_path):
    load_runbook(
        tmp_path,
        "- {action: rollback_service, arguments: {name: shop}}\n- action: restart_service\n  arguments: {name: shop}",
    )
    assert "Propose these steps" not in factories.browser(approver).get("/runbooks/bad-deploy/").text
    browser = factories.browser(engineer)
    url = html.unescape(
        re.search(r'href="([^"]+)">Propose these steps', browser.get("/runbooks/bad-deploy/").text)[1]
    )
    form = browser.get(url).text
    assert "<li>Roll back shop from v2 to v1</li>" in form
    browser.post(
        url, {"steps": html.unescape(re.search(r'name="steps" value="([^"]+)"', form)[1]), "reason": "Go."}
    )
    assert Proposal.objects.get().title == "Roll back shop from v2 to v1, then restart shop"


@pytest.mark.parametrize(
    ("block", "said"),
    [
        ("- {action: shell, arguments: {command: ls}}", "line 5: .*no action"),
        ("steps: [{action: restart_service, arguments: {name: shop, command: [ls]}}]", "line 5: .*command"),
        ("- {action: scale_service, arguments: {name: shop}}", "Step 1: .*replicas"),
        ("- [", "not valid YAML"),
        ("", "steps"),
    ],
)
def test_a_runbooks_plan_is_checked_at_load(db, tmp_path, block, said):
    with pytest.raises(CommandError, match=said):
        load_runbook(tmp_path, block)


def test_a_runbook_whose_tool_has_gone_still_shows(engineer):
    factories.runbook(body="```seconder-plan\n- action: gone\n```")
    assert "cannot be proposed" in factories.browser(engineer).get("/runbooks/service-down/").text
