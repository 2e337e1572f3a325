"""What the agent read in one person's name reaches nobody who may not see it."""

from types import SimpleNamespace

import pytest

from agent.models import Conversation, agent_for
from approvals.models import Proposal
from tests.support import factories
from tests.support.chat import Chat
from tests.support.models import call

STATUS, RESTART = call("get_service_status", name="inventory"), call("restart_service", name="inventory")


@pytest.fixture
def keeper(target, workers):
    """The conversation of someone who sees `vault`, on which `inventory` depends."""
    vault = factories.service("vault", owner="safe", restricted=True, status="down")
    target.service.depends_on.add(vault)
    return Chat(factories.user("kim", "engineer", teams=["safe"]), workers)


@pytest.fixture
def shown(approver):
    return lambda: factories.api(approver).get(f"/api/v1/proposals/{Proposal.objects.get().pk}/").text


@pytest.fixture
def shared(target, workers):
    """Gives a person's side of an incident's shared conversation."""
    incident = factories.incident(target.service)
    conversation = Conversation.objects.create(owner=agent_for(incident), incident=incident, shared=True)

    def join(person):
        chat = Chat(person, workers)
        chat.url = f"/api/v1/conversations/{conversation.pk}/"
        return chat

    return join


def test_a_restricted_service_is_in_neither_the_reason_nor_the_evidence(keeper, shown):
    assert keeper.say("Restart inventory").status == "waiting_approval"
    assert "vault" in str(keeper.calls)
    assert "vault" not in shown()


@pytest.mark.parametrize(("text", "kept"), [("Vault-0.prod is full.", False), ("vault-proxy is full.", True)])
def test_a_name_is_found_within_words_unless_it_is_another_service(
    keeper, model, add_tool, shown, text, kept
):
    def remark():
        return text

    add_tool(remark)
    factories.service("vault-proxy")
    model.will(STATUS, call("remark"), RESTART)
    keeper.say("Go")
    assert (text in shown()) == kept


def test_the_agent_puts_no_restricted_name_into_a_write(keeper, model, tool_folder):
    tool_folder.python("def post(text: str): ...")
    model.will(call("post", text="The vault is down."))
    assert (keeper.say("Go").codes, Proposal.objects.count()) == (["policy_denied"], 0)


def payroll():
    return "Salaries are late."


def test_a_teams_own_read_is_not_shown_as_evidence(keeper, model, add_tool, shown):
    add_tool(payroll, teams=["safe"])
    model.will(STATUS, call("payroll"), RESTART)
    assert "Salaries" in str(keeper.say("Go").calls)
    assert "Salaries" not in shown()


def test_free_promql_is_not_shown_as_evidence(keeper, model, shown, monkeypatch):
    found = SimpleNamespace(series=[], warnings=[], left_out=0)
    monkeypatch.setattr("integrations.prometheus.query_range", lambda *_, **__: found)
    model.will(STATUS, call("query_metrics", query="sum(gold_bars)"), RESTART)
    assert keeper.say("Go").codes[:2] == [None, None]
    assert "gold_bars" not in shown()


def test_a_teams_own_read_is_not_made_where_others_read_along(shared, model, add_tool):
    add_tool(payroll, teams=["safe"])
    model.will(call("payroll"))
    assert shared(factories.user("kim", "engineer", teams=["safe"])).say("Go").codes == ["policy_denied"]


def test_nobody_retries_anothers_message_and_so_makes_it_their_own(shared, engineer):
    max_ = factories.user("max", "engineer")
    hers, his = shared(engineer), shared(max_)
    hers.send("Restart inventory")
    hers.api.post(f"{hers.url}stop/")
    page = Conversation.objects.get(shared=True).get_absolute_url()
    assert ["<button>Retry" in factories.browser(one).get(page).text for one in (max_, engineer)] == [
        False,
        True,
    ]
    assert [chat.api.post(f"{chat.url}retry/").status_code for chat in (his, hers)] == [403, 202]
