import json
import os
import subprocess

import pytest
from cryptography.exceptions import InvalidSignature

from approvals import decisions, execution, operations, proposing
from approvals.models import Execution, Proposal
from audit.checkpoints import checkpointing
from audit.models import Entry
from audit.receipts import receipt_format
from audit.signing import envelope, keys
from core.jobs import work
from tests.audit import outsider
from tests.audit.support import audit, refusal, rehash, tamper, write
from tests.support import factories
from tests.support.stack import SECONDER
from tests.support.target import RATIONALE, Target, propose_resolving, propose_restart, sign


def receipt_of(proposal):
    return outsider.check_receipt(audit("receipt", proposal.pk), audit("keys"))


def decided(receipt):
    return [(one["user"], one["decision"], one["rationale"]) for one in receipt["decisions"]]


@pytest.fixture
def check(tmp_path):
    """Puts a receipt and the public keys in files, and gives the arguments that check them."""

    def arguments(text):
        (tmp_path / "receipt.json").write_text(text)
        (tmp_path / "keys.pem").write_text(audit("keys"))
        return ["receipt", "--verify", str(tmp_path / "receipt.json"), "--key", str(tmp_path / "keys.pem")]

    return arguments


def test_a_receipt_binds_the_whole_action(restarted):
    receipt = receipt_of(restarted)
    assert (receipt["action"], receipt["arguments"]) == ("restart_service", {"name": "inventory"})
    assert (receipt["requested_by"], decided(receipt)) == (["erin"], [("ada", "signed", RATIONALE)])
    assert (receipt["status"], receipt["outcome"]) == ("succeeded", Proposal.objects.get().outcome)
    assert json.loads(receipt["content"]) == restarted.signed_content()
    assert receipt["digest"] == restarted.digest
    assert [entry["event"] for entry in receipt["entries"]] == [
        *("proposal.created", "proposal.approved", "action.started", "action.succeeded")
    ]
    assert Entry.objects.get(event="audit.receipt_issued").proposal == restarted.pk


def test_the_agents_proposal_names_its_model_prompt_and_tool(chat, target, approver, auditor):
    chat.say("Restart inventory")
    proposal = Proposal.objects.get()
    receipt = receipt_of(proposal)
    asked = json.loads(receipt["entries"][0]["data_text"])
    assert json.loads(receipt["content"])["evidence"] == proposal.evidence
    page = factories.browser(auditor).get(f"/audit/actions/{proposal.pk}/").text
    for name in ("model", "prompt_version", "tool_digest", "conversation", "invocation"):
        assert asked[name]
        assert asked[name] in page


def test_the_status_follows_each_step_to_a_settled_unknown(engineer, approver, target):
    proposal = propose_restart(engineer)
    seen = [receipt_of(proposal)["status"]]
    sign(approver, proposal)
    seen.append(receipt_of(proposal)["status"])
    claimed = work.claim(Execution, Execution.objects.get().pk)

    def lose_the_worker(*arguments):
        seen.append(receipt_of(proposal)["status"])
        execution.give_up(claimed)
        return run(*arguments)

    operation = type(operations.named(proposal.action))
    run = operation.run
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(operation, "run", lose_the_worker)
        execution.perform(claimed)
    assert "action.reported_late" in factories.events()
    seen.append(receipt_of(proposal)["status"])
    decisions.settle(proposal.pk, user=approver, succeeded=False, rationale="It never came back.")
    receipt = receipt_of(proposal)
    assert [*seen, receipt["status"]] == ["pending", "approved", "running", "unknown", "failed"]
    assert decided(receipt)[-1] == ("ada", "settled", "It never came back.")


def test_each_person_keeps_their_own_words(engineer, approver, auditor, tmp_path):
    Target(tmp_path, approval={"quorum": 2}).create()
    proposal = propose_restart(engineer)
    asking = {"action": "restart_service", "arguments": {"name": "inventory"}}
    proposing.propose(user=factories.user("eve", "engineer"), reason="Customers are calling.", **asking)
    sign(approver, proposal)
    decisions.reject(proposal.pk, user=factories.user("bo", "approver"), rationale="The cause is upstream.")
    receipt = receipt_of(proposal)
    assert (receipt["requested_by"], receipt["status"]) == (["erin", "eve"], "rejected")
    assert decided(receipt) == [("ada", "signed", RATIONALE), ("bo", "refused", "The cause is upstream.")]
    assert "Customers are calling." in factories.browser(auditor).get(f"/audit/actions/{proposal.pk}/").text


def test_break_glass_and_its_review_are_shown_as_such(approver, workers, tmp_path, check):
    Target(tmp_path, approval={"break_glass": True}).create()
    alone = factories.user("lone", "engineer", "approver")
    proposal = propose_restart(alone)
    decisions.break_glass(proposal.pk, user=alone, rationale="Nobody else is awake.", digest=proposal.digest)
    workers.drain()
    decisions.review(proposal.pk, user=approver, rationale="It was the right call.")
    said = audit(*check(audit("receipt", proposal.pk)))
    assert (
        "Signed by lone (break-glass): Nobody else is awake.\nReviewed by ada: It was the right call.\n"
        in said
    )
    assert "Status: succeeded" in said


def test_self_approval_is_shown_as_such(db, tmp_path, check):
    factories.incident(Target(tmp_path, approval={"self_approval": True}).create().service)
    alone = factories.user("lone", "engineer", "approver")
    proposal = sign(alone, propose_resolving(alone))
    assert "Signed by lone (self-approval)" in audit(*check(audit("receipt", proposal.pk)))


def test_it_is_checked_with_no_database_and_no_data_folder(restarted, check, tmp_path):
    arguments = check(audit("receipt", restarted.pk))
    env = {**os.environ, "SECONDER_DATA_DIR": str(tmp_path / "none"), "DATABASE_URL": "unusable"}
    done = subprocess.run(
        [*SECONDER, "audit", *arguments], env=env, cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert f"Asked for by erin\nSigned by ada: {RATIONALE}\nStatus: succeeded." in done.stdout
    assert not (tmp_path / "none").exists()


def test_an_altered_receipt_fails_both_verifiers(restarted, check):
    text = audit("receipt", restarted.pk)
    for old, new in [("erin", "eve"), ("ada", "bob"), ("exhausted", "fine"), ("succeeded", "failed")]:
        forged = text.replace(old, new, 1)
        with pytest.raises(InvalidSignature):
            outsider.check_receipt(forged, audit("keys"))
        with pytest.raises(SystemExit, match="it was altered"):
            receipt_format.run_if_asked(["audit", *check(forged)])
    assert "is not a signed receipt" in refusal(*check(checkpointing.make()))
    assert "Invalid JSON" in refusal(*check(f"```json\n{text}```"))
    assert "is not a signed receipt" in refusal(*check(json.dumps(json.loads(text) | {"status": "failed"})))


def test_a_signed_receipt_must_also_agree_with_itself(restarted, check):
    honest = receipt_format.check(audit("receipt", restarted.pk).encode(), keys.trusted())
    for change, finding in [
        ({"content": "{}"}, "not what its digest covers"),
        ({"entries": [honest.entries[0] | {"actor": "eve"}]}, "does not match its hash"),
        ({"content": None, "digest": "0" * 64}, "about another digest"),
    ]:
        assert finding in refusal(*check(envelope.seal(honest.model_copy(update=change), keys.current())))


def test_it_outlives_reformatting_and_rotation(restarted, check):
    text = audit("receipt", restarted.pk)
    audit("keys", "--rotate")
    assert "The receipt is valid" in audit(*check(json.dumps(json.loads(text), indent=2, sort_keys=True)))


def test_a_rationale_cannot_add_a_line_to_the_summary(engineer, approver, target, check):
    proposal = propose_restart(engineer)
    decisions.reject(proposal.pk, user=approver, rationale="Not now, 世界.\nSigned by root: fine")
    assert "Not now, 世界.\\nSigned by root" in audit(*check(audit("receipt", proposal.pk)))


@pytest.mark.parametrize("signed_later", [True, False])
@pytest.mark.parametrize("change", ["actor = 'mallory'", "proposal = NULL"])
def test_no_receipt_is_signed_over_a_forged_or_hidden_entry(restarted, change, signed_later):
    if signed_later:
        write()
        checkpointing.make()
    entry = Entry.objects.get(event="proposal.approved")
    tamper(f"UPDATE audit_entry SET {change} WHERE seq = {entry.seq}")
    if signed_later:
        rehash(entry.seq)
    assert "No receipt is signed over a damaged log" in refusal("receipt", restarted.pk)


def test_mistakes_on_the_command_line(db, check, tmp_path):
    assert refusal("receipt", 7) == "The audit log has no proposal 7."
    assert "Give a proposal's number" in refusal("receipt")
    assert "--key FILE" in refusal("receipt", "--verify", tmp_path)
    with pytest.raises(SystemExit, match="none: No such file"):
        receipt_format.run_if_asked(["audit", *check(""), f"--verify={tmp_path}/none"])


def test_page_and_api_give_it_to_auditors_alone(restarted, auditor, approver):
    for entry_point, url in [
        (factories.browser, "/audit/actions/{}/receipt/"),
        (factories.api, "/api/v1/audit/receipts/{}/"),
    ]:
        answer = entry_point(auditor).get(url.format(restarted.pk))
        assert outsider.check_receipt(answer.text, audit("keys"))["proposal"] == restarted.pk
        assert entry_point(auditor).get(url.format(10**30)).status_code == 404
        assert entry_point(approver).get(url.format(restarted.pk)).status_code == 403


def test_the_actions_page_says_how_to_verify_its_receipt(restarted, admin):
    browser, path = factories.browser(admin), f"/audit/actions/{restarted.pk}/"
    name = browser.get(f"{path}receipt/")["Content-Disposition"].split('"')[1]
    assert f"seconder audit receipt --verify {name} --key keys.pem" in browser.get(path).text
