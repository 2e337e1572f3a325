"""The story and the receipt say whose request or signature no longer stands."""

import pytest

from accounts import actions
from approvals import proposing
from audit import story
from audit.models import Entry
from audit.receipts import receipt_format
from audit.signing import keys
from tests.audit.support import audit, write
from tests.support import factories
from tests.support.target import Target, propose_restart, sign


@pytest.fixture
def told(auditor):
    """The page, and what `receipt --verify` prints."""

    def both(proposal):
        receipt = receipt_format.check(audit("receipt", proposal.pk).encode(), keys.trusted())
        page = factories.browser(auditor).get(f"/audit/actions/{proposal.pk}/").text
        return [page, receipt_format.summary(receipt)]

    return both


def test_a_requester_who_withdrew_is_marked_until_they_ask_again(engineer, target, told):
    proposal, other = propose_restart(engineer), factories.user("finn", "engineer")
    propose_restart(other)
    proposing.withdraw(proposal.pk, user=engineer)
    assert all("erin (withdrew), finn" in text for text in told(proposal))
    propose_restart(engineer)
    assert not any("erin (withdrew)" in text for text in told(proposal))


def test_entries_that_list_no_withdrawals_tell_them_by_their_events(db):
    for actor, event in [
        ("erin", "created"),
        ("finn", "joined"),
        ("finn", "left"),
        ("erin", "left"),
        ("finn", "joined"),
    ]:
        write(event=f"proposal.{event}", actor=actor, proposal=1)
    assert story.for_proposal(1).withdrawn == ["erin"]


def test_a_signature_that_no_longer_counts_is_marked(engineer, approver, tmp_path, told):
    Target(tmp_path, approval={"quorum": 2}).create()
    second, _ = (factories.user(name, "approver") for name in ("bo", "cy"))
    proposal = propose_restart(engineer)
    sign(approver, proposal)
    actions.set_active(approver, False, actor="test")
    sign(second, proposal)
    for text in told(proposal):
        assert ("Signed by ada (does not count)" in text, "Signed by bo (" in text) == (True, False)


def test_a_confirmation_and_a_signers_reset_are_shown(engineer, approver, admin, target, told):
    actions.set_password(approver, "a new password", actor="root")
    proposal = propose_restart(engineer)
    write(event="proposal.confirmed", **story.columns_of(Entry.objects.get(event="proposal.created")))
    sign(approver, proposal)
    for text in told(proposal):
        assert ("Confirmed by erin" in text, text.count("The password of ada was reset by root")) == (True, 1)
