"""Warnings and the line from records, on whole turns."""

import pytest

from approvals import decisions
from approvals.models import Proposal
from tests.support import factories
from tests.support.models import Say, call
from tests.support.target import RATIONALE, Target, sign

READ = call("get_service_status", name="inventory")
RESTART = call("restart_service", name="inventory")
CLAIM = "I restarted inventory and it is healthy."


def last(chat):
    return chat.state["messages"][-1]


def test_a_claim_after_no_tool_call_is_flagged_on_the_page_and_in_the_api(model, chat, target, engineer):
    model.will(CLAIM)
    said = last(chat.say("Restart inventory"))
    assert said["warnings"] == [f"No record shows that this was done: “{CLAIM}”"]
    assert said["record"]["line"] == "Read: nothing. Changed: nothing."
    page = factories.browser(engineer).get(f"/chat/{chat.id}/").text
    assert said["warnings"][0] in page
    assert said["record"]["line"] in page


def test_the_same_claim_is_true_only_once_the_restart_has_run(model, chat, target, approver, workers):
    model.will(READ, Say("I have proposed a restart.", RESTART.calls), CLAIM, CLAIM)
    proposing = last(chat.say("Restart inventory"))
    assert proposing["warnings"] == []
    number = Proposal.objects.get().pk
    assert proposing["record"]["line"] == (
        f"Read: service status (inventory). Proposed: Restart inventory (#{number}, pending). Changed: nothing."
    )
    assert last(chat.say("Well?"))["warnings"]
    sign(approver, Proposal.objects.get())
    workers.drain()
    assert last(chat)["warnings"] == []
    assert last(chat)["record"]["changed"] == [f"Restart inventory (#{number}, succeeded)"]
    assert chat.state["messages"][-2]["warnings"]  # it was not true when it was said


def test_a_refused_proposal_changed_nothing(model, chat, target, approver, workers):
    model.will(READ, RESTART, "Done, the restart went through.")
    chat.say("Restart inventory")
    decisions.reject(Proposal.objects.get().pk, user=approver, rationale=RATIONALE)
    workers.drain()
    assert len(last(chat)["warnings"]) == 1
    assert last(chat)["record"]["line"].endswith("rejected). Changed: nothing.")


@pytest.mark.parametrize(
    ("text", "warnings"), [("It was restarted, in vain.", 0), ("The restart worked.", 1)]
)
def test_a_restart_that_did_not_help_has_failed_and_happened(
    model, chat, tmp_path, approver, workers, text, warnings
):
    Target(tmp_path, cured=False).create()
    model.will(READ, RESTART, text)
    chat.say("Restart inventory")
    sign(approver, Proposal.objects.get())
    workers.drain()
    record = last(chat)["record"]
    assert record["failed"] == record["changed"] == record["proposed"] != []
    assert len(last(chat)["warnings"]) == warnings


def test_an_unknown_outcome_is_not_reported_as_no_change(model, chat, target):
    model.will(READ, Say("Proposing.", RESTART.calls))
    chat.say("Restart inventory")
    Proposal.objects.update(status="unknown")
    assert last(chat)["record"]["changed"][0].startswith("perhaps Restart inventory")


def test_the_line_tells_reads_failures_and_notes_apart(model, chat, target):
    factories.incident(target.service)
    calls = [
        *READ.calls,
        ("search_service_logs", {"service": "inventory"}),
        ("get_incident", {"incident_id": "INC-9"}),
        ("save_incident_note", {"incident_id": "INC-001", "text": "ERROR the disk is full, as in INC-077"}),
    ]
    answer = (
        "I saved a note on INC-001. The log has `ERROR pool exhausted` [call 2], and INC-009 does not exist. "
        "It also has `ERROR the disk is full` [call 5], as in INC-077."
    )
    model.will(Say("Looking.", calls), answer)
    _, first, second = chat.say("Look").state["messages"]
    assert first["record"]["read"] == []
    assert second["record"]["line"] == (
        "Read: service status (inventory), service logs (inventory). Failed: incident (INC-9, not found). "
        "Changed: save incident note (INC-001)."
    )
    assert second["warnings"] == [
        "No result holds this quotation: “ERROR the disk is full”",
        "No result mentions INC-077.",
        "It cites call 5, which was not made.",
    ]
    assert last(chat.say("Thanks"))["record"]["line"] == "Read: nothing new. Changed: nothing."


def test_a_warning_shows_the_models_words_as_text(model, chat, engineer):
    model.will("I restarted <script>x</script>.")
    assert last(chat.say("Go"))["warnings"]
    assert "<script>x" not in factories.browser(engineer).get(f"/chat/{chat.id}/").text
