"""Whose signature counts after a reset, and what the approver is told of earlier requests and decisions."""

import pytest
from django.utils import timezone

from accounts.models import Reset, User
from approvals import proposing, transitions
from approvals.models import Proposal
from audit.models import Entry
from incidents.models import Service
from tests.approvals.entry_points import Api, Page, now, page_of
from tests.approvals.faults import reconfigure
from tests.support import factories
from tests.support.alerts import Monitor, alert
from tests.support.target import RATIONALE, propose_resolving, propose_restart, sign


@pytest.fixture
def boss(db):
    return factories.user("boss", "admin", "engineer", "approver")


def reset(person, by):
    """Through the admin's own page."""
    password = dict.fromkeys(["password1", "password2"], "a new password")
    assert (
        factories.browser(by).post(f"/admin/accounts/user/{person.pk}/password/", password).status_code == 302
    )
    person.refresh_from_db()


def read(person, proposal):
    return factories.api(person).get(f"/api/v1/proposals/{proposal.pk}/").json()


def entry(event):
    return Entry.objects.filter(event=event).latest("seq").data


def ask(person, reason, **origin):
    asked = {"action": "restart_service", "arguments": {"name": "inventory"}, "reason": reason}
    return proposing.submit(user=person, **asked, origin=proposing.Origin(**origin))


def test_for_a_day_a_reset_person_cannot_sign_for_the_resetter(entry_point, boss, approver, target, clock):
    reset(approver, boss)
    clock.advance(23 * 3600)
    answer = entry_point.sign(approver, propose_restart(boss))
    assert answer.status == 403
    assert "boss reset the password of ada within the last day" in answer.text
    clock.advance(3601)
    assert entry_point.sign(approver, propose_restart(boss)).status == 200


def test_nor_the_resetter_for_them_nor_two_whom_one_person_reset(boss, engineer, approver, second, proposal):
    reset(engineer, boss)
    reset(approver, boss)
    assert [Api().sign(person, proposal).status for person in (boss, approver, second)] == [403, 403, 200]


def test_nor_on_what_the_resetter_steered(boss, engineer, approver, target):
    reset(approver, boss)
    assert "recent_reset" in Api().sign(approver, ask(engineer, "", steerers=[(boss, "a note")])).text


@pytest.mark.parametrize("order", [1, -1])
def test_the_two_make_no_quorum(order, boss, approver, second, proposal, target):
    reconfigure(target.service, approval={"quorum": 2, "self_approval": True})
    reset(approver, boss)
    assert [Api().sign(person, proposal).status for person in (boss, approver)[::order]] == [200, 403]
    assert sign(second, proposal).status == "approved"


def test_a_signature_stops_counting_when_the_resetter_joins(boss, approver, second, proposal, target):
    reconfigure(target.service, approval={"quorum": 2})
    reset(approver, boss)
    sign(approver, proposal)
    propose_restart(boss)
    assert sign(second, proposal).status == "pending"


def test_they_cannot_review_the_resetters_break_glass(boss, approver, second, proposal, target):
    reconfigure(target.service, approval={"break_glass": True})
    reset(approver, boss)
    Api().break_glass(boss, proposal)
    assert [Api().review(person, proposal).status for person in (approver, second)] == [403, 200]


def test_on_anothers_proposal_it_counts_and_the_reset_shows(boss, approver, proposal, workers):
    reset(approver, boss)
    sign(approver, proposal)
    workers.drain()
    assert "The password of ada was reset by boss" in page_of(boss, proposal)
    for resets in (entry("proposal.approved")["resets"], read(boss, proposal)["resets"]):
        assert [(one["user"], one["by"]) for one in resets] == [("ada", "boss")]
    assert "resets" in factories.api(boss).get(f"/api/v1/audit/receipts/{proposal.pk}/").text


def test_resets_from_the_command_line_pair_nobody(engineer, approver, proposal):
    Reset.objects.bulk_create(Reset(user=person) for person in (engineer, approver))
    assert sign(approver, proposal).status == "approved"
    assert "was reset from the command line" in page_of(approver, proposal)


def test_breaking_the_glass_keeps_an_earlier_signature(entry_point, approver, proposal, target):
    reconfigure(target.service, approval={"quorum": 2, "break_glass": True})
    sign(approver, proposal)
    first = read(approver, proposal)["decisions"]
    entry_point.break_glass(approver, proposal)
    *earlier, last = read(approver, proposal)["decisions"]
    assert (earlier, last["break_glass"]) == (first, True)
    assert entry("proposal.approved")["approved_by"] == ["ada"]


def test_signing_again_keeps_the_first_signature_and_counts_once(approver, proposal, target):
    reconfigure(target.service, approval={"quorum": 2})
    sign(approver, proposal)
    assert Api().sign(approver, proposal).status == 409
    reconfigure(target.service, approval={"quorum": 1})
    assert Api().sign(approver, proposal, rationale="One is enough now.").status == 200
    assert [one.rationale for one in proposal.decisions.all()] == [RATIONALE, "One is enough now."]


def test_a_request_sent_again_shows_its_refusal_until_it_has_run(
    entry_point, engineer, approver, proposal, workers
):
    entry_point.refuse(approver, proposal, "The cause is <upstream>.")
    assert read(approver, proposal)["earlier_refusal"] is None
    proposing.withdraw(propose_restart(engineer).pk, user=engineer)
    again = propose_restart(engineer)
    assert "The cause is <upstream>." in entry_point.read(approver, again)
    assert (
        read(approver, again)["earlier_refusal"].items() >= {"user": "ada", "proposal": proposal.pk}.items()
    )
    sign(approver, again)
    workers.drain()
    assert read(approver, propose_restart(engineer))["earlier_refusal"] is None


def test_rewording_a_tools_own_reason_hides_no_refusal(engineer, approver, tool_folder):
    tool_folder.load({"mine.py": "def drain(queue: str, reason: str):\n    pass\n"})

    def drain(**arguments):
        return proposing.propose(user=engineer, action="drain", arguments=arguments, reason="")

    Api().refuse(approver, drain(queue="mail", reason="It is full."))
    assert read(approver, drain(queue="mail", reason="Very full."))["earlier_refusal"]["user"] == "ada"
    assert read(approver, drain(queue="jobs", reason="It is full."))["earlier_refusal"] is None


def test_a_second_reason_is_shown_unless_a_model_gave_a_secret_service_away(entry_point, approver, proposal):
    factories.service("vault", owner="security", restricted=True)
    ask(factories.user("carl", "engineer"), "Orders fail too.")
    ask(
        factories.user("ivy", "engineer", teams=["security"]),
        "vault is sealed.",
        conversation="c",
        author="m",
    )
    shown = entry_point.read(approver, proposal)
    assert "Orders fail too." in shown
    assert "vault" not in shown + str(entry("proposal.joined"))


def test_a_signature_that_no_longer_counts_is_marked(boss, approver, second, proposal, target, workers):
    reconfigure(target.service, approval={"quorum": 2})
    sign(approver, proposal)
    User.objects.filter(pk=approver.pk).update(is_approver=False)
    assert "This signature does not count." in page_of(boss, proposal)
    sign(second, proposal)
    sign(boss, proposal)
    workers.drain()
    # What counted when it ran stays so, whatever becomes of the signers.
    User.objects.filter(pk=approver.pk).update(is_approver=True)
    User.objects.filter(pk=second.pk).update(is_active=False)
    assert [bool(one["not_counted"]) for one in read(boss, proposal)["decisions"]] == [True, False, False]
    assert page_of(boss, proposal).count("This signature did not count.") == 1
    for data in map(entry, ["proposal.approved", "action.succeeded"]):
        assert (data["approved_by"], data["not_counted"]) == (["bo", "boss"], ["ada"])


def test_a_requester_who_withdrew_is_marked(boss, engineer, proposal):
    propose_restart(boss)
    proposing.withdraw(proposal.pk, user=engineer)
    for path in ("/", "/approvals/", "/services/inventory/", proposal.get_absolute_url()):
        assert "erin (withdrew), boss" in factories.browser(boss).get(path).text
    assert read(boss, proposal)["withdrawn_by"] == entry("proposal.left")["withdrawn"] == ["erin"]


@pytest.mark.parametrize("propose", [propose_restart, propose_resolving])
@pytest.mark.parametrize("how", ["retired", "renamed"])
def test_it_goes_stale_with_its_service(how, propose, engineer, approver, target):
    factories.incident(target.service)
    proposal = propose(engineer)
    Service.objects.update(**{"retired": {"retired_at": timezone.now()}, "renamed": {"name": "stock"}}[how])
    assert Api().sign(approver, proposal).status == 409
    assert now(proposal).outcome == f"The service inventory was {how}. Nothing was run."


def test_a_signed_proposal_does_not_run_on_a_retired_service(approver, proposal, target, workers):
    sign(approver, proposal)
    Service.objects.update(retired_at=timezone.now())
    workers.drain()
    assert (now(proposal).status, target.restarts) == ("stale", 0)


def test_a_tool_goes_stale_with_any_service_that_it_names(engineer, target, tool_folder):
    factories.service("orders")
    tool_folder.load({"mine.py": "def move(service: str, to: str):\n    pass\n"})
    proposing.propose(
        user=engineer, action="move", arguments={"service": "inventory", "to": "orders"}, reason=""
    )
    Service.objects.filter(name="orders").update(name="sales")
    transitions.end_stale()
    assert Proposal.objects.get().status == "stale"


def test_an_incident_that_a_retired_service_left_open_can_be_resolved(engineer, approver, target):
    factories.incident(target.service)
    Service.objects.update(retired_at=timezone.now())
    assert sign(approver, propose_resolving(engineer)).status == "succeeded"


@pytest.mark.parametrize("button", ["approve", "reject", "break-glass"])
@pytest.mark.parametrize("status", ["approved", "unknown", "succeeded", "rejected", "stale", "expired"])
def test_what_was_typed_is_shown_again_whatever_happened_meanwhile(
    status, button, approver, proposal, target
):
    reconfigure(target.service, approval={"break_glass": True})
    Proposal.objects.update(status=status)
    answer = Page().act(approver, proposal, button, rationale="My long reasoning.", digest=proposal.digest)
    assert (answer.status, answer.text.count("My long reasoning.")) == (409, 1)


def test_sign_is_disabled_during_a_cool_down(engineer, approver, proposal, workers, clock):
    sign(approver, proposal)
    workers.drain()
    again = propose_restart(engineer)
    assert '<button disabled name="do" value="approve">' in page_of(approver, again)
    clock.advance(61)
    assert '<button class="primary" name="do" value="approve">' in page_of(approver, again)


def test_a_service_with_a_critical_alert_is_shown_as_failing(engineer, approver, target):
    target.healthy.touch()
    Monitor().send(alert(severity="critical"))
    assert 'data-state="failing"' in page_of(approver, propose_restart(engineer))


@pytest.mark.parametrize("path", ["/approvals/", "/"])
def test_the_inbox_shows_signatures_so_far_and_expiry(approver, second, proposal, target, path):
    reconfigure(target.service, approval={"quorum": 2})
    assert "0 of 2 signatures · expires <time" in factories.browser(second).get(path).text
    sign(approver, proposal)
    assert "1 of 2 signatures (ada) · expires <time" in factories.browser(second).get(path).text
