import pytest
from django.core.exceptions import ImproperlyConfigured

from agent.governor import judge
from approvals.models import Proposal
from tests.support import factories
from tests.support.models import call
from tests.support.tools import read

RULES = """
rules:
  - {effect: allow, teams: [dba], roles: [approver]}
  - {effect: deny, tools: ["get_*", restart_service], services: [Database]}
"""


def test_the_first_rule_whose_lists_all_match_decides(tool_folder, engineer):
    tool_folder.load(policy=RULES)
    factories.incident(factories.service("database")), factories.service("inventory")
    lead, junior = (
        factories.user("lee", "engineer", "approver", teams=["dba"]),
        factories.user("jo", "engineer", teams=["dba"]),
    )
    assert read(lead, "get_service_status", name="database").code == ""
    assert read(junior, "get_service_status", name="database").code == "policy_denied"
    assert read(engineer, "get_incident", incident_id="inc-1").code == "policy_denied"
    assert read(engineer, "get_service_status", name="inventory").code == ""
    assert read(engineer, "list_incidents", service="database").code == ""


def test_no_rule_spares_a_write_its_signature(tool_folder, chat, model, target):
    tool_folder.load(policy={"rules": [{"effect": "allow"}]})
    model.will(call("get_service_status", name="inventory"), call("restart_service", name="inventory"))
    assert (chat.say("Go").status, target.restarts) == ("waiting_approval", 0)


def test_a_proposal_by_hand_is_no_way_round_a_rule(tool_folder, engineer, target):
    tool_folder.load(policy={"rules": [{"effect": "deny", "tools": ["restart_*"]}]})
    body = {"action": "restart_service", "arguments": {"name": "inventory"}, "reason": "It is down."}
    answer = factories.api(engineer).post("/api/v1/proposals/", body)
    assert (answer.status_code, answer.json()["code"], Proposal.objects.count()) == (403, "policy_denied", 0)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("rules: [{effect: deny, tools: [restart_servise]}]", "no tool is restart_servise"),
        ("rules: [{effect: deny, tool: [restart_service]}]", "rules.0.tool: unknown key"),
        ("rules: [{effect: deny}]\nrules: []", "line 2"),
        ("", "it is empty"),
        ("rules: [", "not valid YAML"),
    ],
)
def test_a_mistake_in_the_file_stops_start_up(tool_folder, text, said):
    with pytest.raises(ImproperlyConfigured, match=f"AGENT_POLICY_FILE, .*policy.yaml.*{said}"):
        tool_folder.load(policy=text)


def test_a_missing_file_stops_start_up(tool_folder, settings):
    settings.AGENT_POLICY_FILE = str(tool_folder.policy)
    with pytest.raises(ImproperlyConfigured, match=r"AGENT_POLICY_FILE, .*policy\.yaml"):
        tool_folder.load()


def test_half_a_judge_stops_start_up(settings):
    settings.AGENT_JUDGE_MODEL = "judge"
    with pytest.raises(ImproperlyConfigured, match="needs both"):
        judge.check_settings()
