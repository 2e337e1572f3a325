import pytest

from approvals.freezes import freezing
from approvals.models import Decision
from audit.models import Entry
from tests.approvals.entry_points import now
from tests.approvals.faults import reconfigure
from tests.support import factories

BANNER = "1 break-glass action waits for a review"


@pytest.fixture
def allowed(target):
    reconfigure(target.service, approval={"break_glass": True, "quorum": 2})


def listed(person, which):
    found = factories.api(person).get("/api/v1/proposals/", {"break_glass": which}).json()["results"]
    return [one["id"] for one in found]


def test_it_is_off_unless_the_file_allows_it(entry_point, proposal, engineer, approver):
    assert "break-glass" not in entry_point.read(engineer, proposal)
    assert [entry_point.break_glass(person, proposal).status for person in (engineer, approver)] == [403, 403]
    assert now(proposal).status == "pending"


def test_one_person_acts_and_another_reviews(entry_point, allowed, proposal, approver, target, workers):
    both = factories.user("max", "engineer", "approver", "admin")
    assert "break-glass" in entry_point.read(both, proposal)
    assert entry_point.review(approver, proposal).status == 409
    assert entry_point.break_glass(both, proposal).status == 200
    workers.drain()
    assert (now(proposal).status, target.restarts) == ("succeeded", 1)
    assert Entry.objects.get(event="action.succeeded").data["break_glass"] is True
    assert Entry.objects.get(event="proposal.break_glass").actor == "max"

    assert BANNER in factories.browser(proposal.requested_by).get("/services/").text
    assert "Break-glass, to be reviewed" in factories.browser(approver).get("/approvals/").text
    assert listed(approver, "unreviewed") == [proposal.pk]
    assert [entry_point.review(person, proposal).status for person in (both, proposal.requested_by)] == [
        403,
        403,
    ]
    assert entry_point.review(approver, proposal, "ok").status == 400
    assert [entry_point.review(approver, proposal).status for _ in range(2)] == [200, 409]
    assert "It was the right call." in entry_point.read(both, proposal)
    assert (listed(approver, "unreviewed"), listed(approver, "used")) == ([], [proposal.pk])
    assert BANNER not in factories.browser(approver).get("/services/").text
    assert Entry.objects.get(event="proposal.reviewed").actor == "ada"


def test_the_requester_may_break_it(entry_point, allowed, proposal, engineer):
    assert entry_point.break_glass(engineer, proposal).status == 200
    assert Entry.objects.get(event="proposal.approved").data["self_approval"] is True


def test_it_waives_only_the_other_people(entry_point, allowed, proposal, engineer, admin, target):
    assert entry_point.break_glass(admin, proposal).status == 403
    assert entry_point.break_glass(engineer, proposal, rationale="now!").status == 400
    assert entry_point.break_glass(engineer, proposal, digest="0" * 64).status == 409
    freeze = freezing.freeze(user=admin, service="", reason="Year-end close.")
    assert entry_point.break_glass(engineer, proposal).status == 409
    freezing.lift(freeze.pk, user=admin)
    reconfigure(target.service, approval={"break_glass": True, "teams": ["sre"]})
    assert entry_point.break_glass(engineer, proposal).status == 403
    engineer.teams.add(factories.team("sre"))
    target.healthy.touch()
    assert entry_point.break_glass(engineer, proposal).status == 409
    assert (now(proposal).status, Decision.objects.count()) == ("stale", 0)
