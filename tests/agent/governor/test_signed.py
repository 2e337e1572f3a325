"""A team's own writes, and reads that the policy wants signed, keep the promises of the built-in operations."""

import json

import pytest
from django.utils import timezone

from agent.governor import controls
from agent.tools import registry
from approvals import decisions, proposing
from approvals.models import Execution, Proposal
from audit.models import Entry
from core.errors import Forbidden, Refusal
from core.jobs import work
from incidents.models import Service
from seconder import tool_operations
from tests.support import factories
from tests.support.http import HANG_UP, Reply, Server
from tests.support.models import call
from tests.support.target import RATIONALE, propose_restart, sign
from tests.support.tools import read

FLUSH = '''
import pathlib

def flush(ctx: Context, service: str, keep: int = 2, note: str | None = None):
    """Empties a cache."""
    with pathlib.Path(__file__).with_name("runs").open("a") as file:
        print(service, keep, ctx.user, file=file)
    {}
'''


@pytest.fixture
def flush(tool_folder, target):
    """Loads the write, ending in this statement. Returns a function that lists its runs."""
    runs = tool_folder.path / "runs"
    runs.touch()

    def load(ending="return 'Flushed.'", **options):
        tool_folder.python(FLUSH.format(ending), **options)
        return lambda: runs.read_text().splitlines()

    return load


def propose(person, action="flush", **arguments):
    return proposing.propose(user=person, action=action, arguments=arguments, reason="It is full.")


@pytest.fixture
def carry_out(approver, workers):
    def run(proposal, signer=approver):
        sign(signer, proposal)
        workers.drain()
        proposal.refresh_from_db()
        return proposal

    return run


@pytest.mark.parametrize(
    "change",
    [{"retired_at": timezone.now()}, {"name": "stock", "previous_names": ["inventory"]}],
    ids=["retired", "renamed"],
)
def test_a_name_that_has_ended_cannot_be_acted_on(flush, target, engineer, change):
    flush()
    Service.objects.update(**change)
    with pytest.raises(Refusal, match="You may not call flush with these arguments"):
        propose(engineer, service="inventory")


def test_an_undeclared_function_waits_for_a_signature_and_runs_once(flush, chat, model, carry_out, engineer):
    runs = flush()
    wanted = call("flush", service="inventory", reason="It is full.")
    model.will(wanted, call("get_service_status", name="inventory"), wanted)
    assert (chat.say("Flush it").status, chat.codes[0], runs()) == ("waiting_approval", "not_read", [])
    proposal = Proposal.objects.get()
    assert (proposal.title, proposal.reason) == ("Flush: inventory (keep 2)", "It is full.")
    assert proposal.arguments == {"service": "inventory", "keep": 2}
    assert proposal.how.startswith('flush(service="inventory", keep=2)\nEmpties a cache.')
    assert "get_service_status" in [item["tool"] for item in proposal.evidence]
    assert read(engineer, "flush", service="inventory").code == "tool_not_offered"

    assert (carry_out(proposal).status, proposal.output) == ("succeeded", "Flushed.")
    work.perform(Execution._meta.label, proposal.execution.pk)  # delivered again
    with pytest.raises(Refusal):
        carry_out(proposal)
    assert runs() == ["inventory 2 erin"]
    assert model.tool_results()[-1]["status"] == "succeeded"
    assert factories.events("action.") == ["action.started", "action.succeeded"]


def test_its_requester_cannot_sign_it(flush, carry_out):
    runs, both = flush(), factories.user("bo", "engineer", "approver")
    with pytest.raises(Refusal) as raised:
        carry_out(propose(both, service="inventory"), both)
    assert (raised.value.status, runs()) == (403, [])


@pytest.mark.parametrize("signed_first", [False, True])
def test_it_goes_stale_when_its_code_changes(flush, engineer, approver, workers, signed_first):
    runs = flush()
    proposal = propose(engineer, service="inventory")
    if signed_first:
        sign(approver, proposal)
    flush("return 'Something else.'")
    if not signed_first:
        with pytest.raises(Refusal):
            sign(approver, proposal)
    workers.drain()
    proposal.refresh_from_db()
    assert (proposal.status, runs()) == ("stale", [])
    assert "code changed" in proposal.outcome


def test_switching_it_off_ends_what_waits_and_refuses_more(flush, engineer):
    flush()
    proposal = propose(engineer, service="inventory")
    controls.switch(registry.tools["flush"], on=False, actor="root")
    proposal.refresh_from_db()
    assert (proposal.status, proposal.outcome) == ("stale", "root switched flush off. Nothing was run.")
    with pytest.raises(Refusal, match="switched flush off"):
        propose(engineer, service="inventory")


@pytest.mark.parametrize(
    ("ending", "status", "output"),
    [
        ("pass", "succeeded", ""),
        ("return {'freed': 3, 'api_key': 'hunter2222'}", "succeeded", '{"api_key":"[secret]","freed":3}'),
        ("return {'error': 'It is locked.'}", "failed", "It is locked."),
        ("raise ToolError('Busy.', passing=True)", "failed", "Busy."),
        ("raise ConnectionError", "unknown", "flush failed unexpectedly. The worker's log has the details."),
    ],
)
def test_its_outcome_is_told_as_it_was_and_it_is_never_retried(
    flush, engineer, carry_out, ending, status, output
):
    runs = flush(ending)
    proposal = carry_out(propose(engineer, service="inventory"))
    assert (proposal.status, proposal.output, len(runs())) == (status, output, 1)


def test_an_unknown_outcome_holds_up_the_service(flush, engineer, carry_out):
    flush("raise ConnectionError")
    carry_out(propose(engineer, service="inventory"))
    with pytest.raises(Refusal) as raised:
        propose_restart(engineer)
    assert raised.value.status == 409


@pytest.fixture
def keeper(db):
    factories.incident(factories.service("vault", owner="safe", restricted=True))
    return factories.user("kim", "engineer", teams=["safe"])


def test_it_is_hidden_with_the_most_guarded_service_that_it_names(flush, keeper, engineer, approver):
    flush()
    proposal = propose(keeper, service="inventory", note="INC-001")
    assert (proposal.service.name, proposal.incident.id) == ("vault", "INC-001")
    assert factories.api(approver).get(f"/api/v1/proposals/{proposal.pk}/").status_code == 404
    with pytest.raises(Refusal, match="may not call flush"):
        propose(engineer, service="vault")
    factories.service("ledger", owner="money", restricted=True)
    with pytest.raises(Refusal, match="two teams"):
        propose(factories.user("al", "engineer", "admin"), service="vault", note="ledger")


def test_it_reads_only_what_all_readers_of_its_proposal_may_see(flush, keeper, carry_out, clock):
    flush("return [one['name'] for one in ctx.call('list_services')['services']]")
    assert json.loads(carry_out(propose(keeper, service="inventory")).output) == ["inventory"]
    signer = factories.user("sue", "approver", teams=["safe"])
    assert json.loads(carry_out(propose(keeper, service="vault"), signer).output) == ["inventory", "vault"]
    clock.advance(60)
    flush("return {'also': 'vault'}")
    assert carry_out(propose(keeper, service="inventory", keep=3)).output == tool_operations.LEFT_OUT


@pytest.mark.parametrize(
    ("hint", "value", "said"),
    [
        ("pydantic.SecretStr", "plain", "other values than a proposal can show"),
        ("Annotated[str, pydantic.AfterValidator(lambda v: v + '!')]", "a", "other values"),
        ("str", "x" * 70_000, "over 64,000 bytes"),
        ("str", "password=hunter2222", "looks like a secret"),
    ],
    ids=["hidden", "rewritten", "huge", "secret"],
)
def test_what_cannot_be_shown_as_it_would_run_is_not_proposed(tool_folder, engineer, hint, value, said):
    tool_folder.python(f"import pydantic\nfrom typing import Annotated\ndef send(value: {hint}): ...")
    with pytest.raises(Refusal, match=said):
        propose(engineer, "send", value=value)


def test_a_write_with_its_own_reason_gets_it_from_chat_and_form(
    tool_folder, chat, model, engineer, carry_out
):
    tool_folder.python("def silence(reason: str): return reason")
    model.will(call("silence", reason="Too loud."))
    chat.say("Go")
    factories.browser(engineer).post("/approvals/new/silence/", {"reason": "Planned work."})
    done = [carry_out(proposal) for proposal in Proposal.objects.order_by("pk")]
    assert [(one.reason, one.output) for one in done] == [("Too loud.",) * 2, ("Planned work.",) * 2]


def test_the_form_takes_an_enumerations_value_as_it_is_typed(tool_folder, engineer):
    tool_folder.python(
        "import enum\nColour = enum.StrEnum('Colour', 'blue green')\n"
        "def switch(to: Colour, back: Colour | None = None, hosts: list[str] = []): pass"
    )
    typed = {"to": "blue", "back": "green", "hosts": "a\r\n b\r\n", "reason": "Planned work."}
    factories.browser(engineer).post("/approvals/new/switch/", typed)
    assert Proposal.objects.get().arguments == {"to": "blue", "back": "green", "hosts": ["a", "b"]}


def test_a_command_is_shown_and_goes_stale_with_its_script(tool_folder, engineer, carry_out):
    definition = {"description": "Drains.", "command": ["./drain", "{node}"], "arguments": {"node": "string"}}
    tool_folder.load({"drain.tool.yaml": definition, "drain": '#!/bin/sh\necho "drained $1"'})
    first, second = propose(engineer, "drain", node="a b"), propose(engineer, "drain", node="c")
    assert first.how.startswith("./drain 'a b'\n")
    assert carry_out(first).output == "drained a b\n"
    tool_folder.write({"drain": "#!/bin/sh\necho other"})
    with pytest.raises(Refusal, match="code changed"):
        carry_out(second)


@pytest.mark.parametrize(
    ("reply", "status"), [(Reply(), "succeeded"), (Reply(503), "failed"), (HANG_UP, "unknown")]
)
def test_a_request_is_sent_once_and_a_signed_one_may_go_outside(
    tool_folder, chat, model, carry_out, reply, status
):
    with Server() as server:
        definition = {"description": "Posts.", "http": server.on("/status", reply), "egress": "external"}
        tool_folder.load({"post.tool.yaml": definition | {"arguments": {"text": "string"}}})
        model.will(call("list_incidents"), call("post", text="We are on it.", reason="Customers ask."))
        assert (chat.say("Go").status, server.requests) == ("waiting_approval", [])
        assert carry_out(Proposal.objects.get()).status == status
        assert [(one.method, one.json) for one in server.requests] == [("POST", {"text": "We are on it."})]


GUARDED = {"rules": [{"effect": "needs_approval", "tools": ["search_service_*"], "services": ["inventory"]}]}


def test_a_read_can_need_a_signature(tool_folder, target, chat, model, engineer, carry_out):
    tool_folder.load(policy=GUARDED)
    assert read(engineer, "search_service_logs", service="inventory").code == "approval_required"
    assert read(engineer, "search_service_logs", service="other").code == "not_found"
    model.will(call("search_service_logs", service="inventory", since="2025-01-31T14:01:00Z"))
    assert chat.say("Go").status == "waiting_approval"
    assert "pool exhausted" not in model.heard
    assert carry_out(Proposal.objects.get()).status == "succeeded"
    assert "pool exhausted" in model.tool_results()[-1]["output"]


def test_a_signed_read_holds_up_no_write(tool_folder, target, engineer, approver):
    tool_folder.load(policy=GUARDED)
    sign(approver, propose(engineer, "search_service_logs", service="inventory", since="15m"))
    assert propose_restart(engineer).status == "pending"


@pytest.mark.parametrize("waiver", ["self_approval", "break_glass"])
def test_a_lenient_service_named_in_passing_waives_nothing(flush, waiver):
    flush()
    factories.service("dev", approval={waiver: True})
    both = factories.user("bo", "engineer", "approver")

    def alone(**arguments):
        proposal = propose(both, **arguments)
        decide = decisions.approve if waiver == "self_approval" else decisions.break_glass
        return decide(proposal.pk, user=both, rationale=RATIONALE, digest=proposal.digest)

    for service in ("inventory", "not-in-the-catalog"):
        with pytest.raises(Forbidden):
            alone(service=service, note="dev")
    assert alone(service="dev").status == "approved"


def test_the_rules_of_every_service_that_it_names_hold(flush, engineer, approver):
    flush()
    factories.service("payments", approval={"quorum": 2, "teams": ["money"]})
    proposal = propose(engineer, service="payments", note="inventory")
    with pytest.raises(Forbidden, match="in the team money"):
        sign(approver, proposal)
    signers = [factories.user(name, "approver", teams=["money"]) for name in ("mo", "max")]
    assert [sign(one, proposal).status for one in signers] == ["pending", "approved"]


def test_it_holds_every_service_that_it_names(flush, keeper, engineer, approver):
    flush()
    restart = propose_restart(engineer)
    sign(
        factories.user("sue", "approver", teams=["safe"]), propose(keeper, service="inventory", note="vault")
    )
    for attempt in (lambda: sign(approver, restart), lambda: propose(engineer, service="inventory")):
        with pytest.raises(Refusal, match="under way") as raised:
            attempt()
        assert "vault" not in raised.value.detail


def test_it_cools_down(flush, engineer, carry_out):
    flush()
    carry_out(propose(engineer, service="inventory"))
    with pytest.raises(Refusal, match="cool-down"):
        carry_out(propose(engineer, service="inventory"))


def test_switching_it_off_stops_what_is_signed(flush, engineer, approver, workers):
    runs = flush()
    proposal = sign(approver, propose(engineer, service="inventory"))
    controls.switch(registry.tools["flush"], on=False, actor="root")
    workers.drain()
    proposal.refresh_from_db()
    assert (proposal.status, runs()) == ("stale", [])
    assert "switched flush off" in proposal.outcome


def test_a_new_deny_rule_stops_what_was_proposed_before_it(tool_folder, target, engineer, carry_out):
    proposal = propose_restart(engineer)
    tool_folder.load(policy={"rules": [{"effect": "deny", "tools": ["restart_service"]}]})
    with pytest.raises(Refusal, match="Rule 1"):
        carry_out(proposal)
    assert target.restarts == 0


def test_the_log_keeps_no_personal_data_from_its_output(flush, engineer, carry_out):
    flush("return 'Evicted jo@example.com'")
    assert carry_out(propose(engineer, service="inventory")).output == "Evicted jo@example.com"
    assert "jo@" not in Entry.objects.get(event="action.succeeded").data_text
