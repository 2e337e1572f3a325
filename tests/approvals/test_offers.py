import pytest
from django.core.exceptions import ImproperlyConfigured

from approvals.freezes import freezing
from approvals.operations.offers import Offer, offers
from core.errors import Conflict, Refusal
from tests.support import factories
from tests.support.target import propose, sign
from tests.support.tools import read


def test_a_service_is_offered_only_what_it_has(engineer, target):
    restart = Offer("restart_service", ("down", "memory"), {"name": "inventory"})
    assert offers(engineer, target.service) == [restart]
    assert offers(engineer, factories.service("bare")) == []


def test_offers_come_with_their_defaults(engineer, shop):
    def offered():
        return {one.action: one.why_not or one.arguments for one in offers(engineer, shop.service)}

    assert offered()["rollback_service"] == {"name": "shop", "version": "v1"}
    assert offered()["scale_service"] == {"name": "shop", "replicas": 10}
    shop.deploy("3", kind="scale").deploy("v1", kind="rollback")
    assert offered()["scale_service"]["replicas"] == 6
    assert "was rolled back" in offered()["rollback_service"]
    shop.deploy("10", kind="scale")
    assert "its `max` is 10" in offered()["scale_service"]


def tool(**manifest):
    return {"flush.tool.yaml": {"description": "Flushes.", "command": ["true"], **manifest}}


def test_a_teams_tool_is_offered_for_its_services(engineer, tool_folder):
    cache, other = factories.service("cache"), factories.service("other")
    tool_folder.load(tool(services=["Cache"], remedy_for=["memory"], arguments={"keep": "integer"}))
    assert offers(engineer, cache) == [
        Offer("flush", ("memory",), {}, "Someone must choose its keep.", ("keep",))
    ]
    assert offers(engineer, other) == []


def test_a_remedy_for_no_known_cause_stops_start_up(tool_folder):
    with pytest.raises(ImproperlyConfigured, match=r"flush.tool.yaml.*remedy_for.*bad_deploy"):
        tool_folder.load(tool(remedy_for=["oom"]))


def test_a_tied_tool_is_held_to_its_services_and_is_on_their_timeline(
    engineer, approver, tool_folder, carry_out
):
    cache, store = factories.service("cache"), factories.service("store")
    factories.incident(cache)
    tool_folder.load(tool(services=["cache", "store"]))
    proposal = propose(engineer, "flush")
    freeze = freezing.impose(store, "Moving its data.", actor="test")
    with pytest.raises(Conflict, match="Writes to store are frozen"):
        sign(approver, proposal)
    freezing.remove(freeze, actor="test")
    assert (carry_out(proposal).title, proposal.incident.id) == ("Flush: cache", "INC-001")
    assert [one.changes.get().kind for one in (cache, store)] == ["flush", "flush"]
    timeline = factories.api(engineer).get("/api/v1/incidents/INC-001/timeline/").json()["results"]
    assert "Flush of cache" in [entry["title"] for entry in timeline]


@pytest.mark.parametrize("name", ["misspelt", "vault"])
def test_a_tool_tied_to_an_unknown_or_hidden_service_is_refused(engineer, tool_folder, name):
    factories.service("vault", owner="bank", restricted=True)
    tool_folder.load(tool(services=[name]))
    with pytest.raises(Refusal, match="unknown, or not yours"):
        propose(engineer, "flush")


def test_a_read_that_is_tied_to_a_restricted_service_is_for_its_team(engineer, tool_folder):
    factories.service("vault", owner="bank", restricted=True)
    tool_folder.load(tool(services=["vault"], side_effect="read"))
    member = factories.user("kim", "engineer", teams=["bank"])
    assert [read(person, "flush").code for person in (member, engineer)] == ["", "policy_denied"]


def test_a_policy_rule_for_a_service_covers_its_tied_tools(engineer, tool_folder):
    factories.service("cache")
    tool_folder.load(tool(services=["cache"]), policy={"rules": [{"effect": "deny", "services": ["cache"]}]})
    with pytest.raises(Refusal, match="Rule 1"):
        propose(engineer, "flush")


def test_what_the_policy_denies_is_not_offered(engineer, target, tool_folder):
    tool_folder.load(policy={"rules": [{"effect": "deny", "tools": ["restart_service"]}]})
    assert offers(engineer, target.service) == []
