from approvals.operations.offers import Offer, offers
from tests.support import factories


def test_a_service_is_offered_only_what_it_has(engineer, target):
    restart = Offer("restart_service", ("down", "memory"), {"name": "inventory"})
    assert offers(engineer, target.service) == [restart]
    assert offers(engineer, factories.service("bare")) == []


def test_what_the_policy_denies_is_not_offered(engineer, target, tool_folder):
    tool_folder.load(policy={"rules": [{"effect": "deny", "tools": ["restart_service"]}]})
    assert offers(engineer, target.service) == []
