"""What keeps a weak model on course: evidence first, few tools, and no acted-out calls."""

import json
import threading

import pytest

from agent.runtime.pretence import is_looping, pretence_in
from agent.tools import registry
from tests.support import factories
from tests.support.chat import Chat
from tests.support.models import LONG_ANSWER, Say
from tests.support.target import Shop


def offered(model):
    return {tool["function"]["name"] for tool in model.requests[-1]["tools"]}


@pytest.mark.parametrize(
    ("text", "page", "first"),
    [
        ("Investigate INC-1 and tell me a story", {}, "get_incident"),
        ("why is this happening?", {"incident": "INC-001"}, "get_incident"),
        ("what is wrong with inventory?", {}, "get_service_status"),
    ],
)
def test_an_investigation_has_its_evidence_before_the_first_request(
    engineer, workers, model, target, text, page, first
):
    factories.incident(target.service)
    model.will("It is inventory. [call 2]")
    chat = Chat(engineer, workers, **page).say(text)
    assert [call["tool"] for call in chat.calls] == [first, "rank_causes"]
    assert (len(model.requests), model.tool_results()[1]["causes"][0]["service"]) == (1, "inventory")
    answer = chat.state["messages"][-1]
    assert (answer["author"], answer["warnings"], "understood" in answer) == ("openai:scripted", [], False)
    chat.say("why?").say("logs of inventory")
    assert len(chat.calls) == 2


def test_only_tools_that_could_work_are_offered(chat, model, tool_folder, monkeypatch):
    monkeypatch.delenv("PROMETHEUS_URL", raising=False)
    needy = {"get_pods", "query_metrics", "search_service_logs", "restart_service", "rollback_service"}
    chat.say("Hello")
    assert not offered(model) & needy
    factories.service(logs={"files": ["/none.log"]}, restart={"command": ["true"]})
    factories.service("vault", owner="security", restricted=True, rollback={"command": ["true", "{version}"]})
    rules = [
        {"effect": "deny", "tools": ["list_changes"]},
        {"effect": "deny", "tools": ["get_incident"], "services": ["inventory"]},
    ]
    tool_folder.load({}, policy={"rules": rules})
    chat.say("Hello")
    assert offered(model) & {*needy, "list_changes", "get_incident"} == {
        "search_service_logs",
        "restart_service",
        "get_incident",
    }


def test_with_every_built_in_tool_the_first_request_is_under_9_kb(chat, model, monkeypatch):
    monkeypatch.setattr("agent.tools.availability.set_up", lambda tools, viewer: tools)
    chat.say("Hello")
    assert offered(model) == set(registry.tools)
    assert len(json.dumps(model.requests[0], separators=(",", ":")).encode()) < 9000


@pytest.mark.parametrize(
    ("text", "did"),
    [
        ('<tool_call>{"name": "x"}', "wrote a tool call"),
        ('I will look.\n```json\n{\n "name": "get_incident",\n "arguments": {}}', "wrote a tool call"),
        ('`get_incident("INC-001")`', "wrote a tool call"),
        ('<tool_response>\n{"status": "down"}', "made up"),
        ('**Tool result:**\n```\n{"status": "down"}', "made up"),
        ("Run `/restart_service name=inventory`.", ""),
        ('I called get_incident("INC-001"), and it is open.', ""),
        ("Observation: the pool is full. [call 1]", ""),
        ('The log has `{"name": "cart", "arguments": 2}`.', ""),
    ],
)
def test_what_counts_as_acting_out_a_tool(text, did):
    found = pretence_in(text, ["get_incident", "restart_service"], is_whole=True)
    assert found.startswith(did) if did else not found


@pytest.mark.parametrize("goes_on", [False, True])
def test_it_is_stopped_and_the_investigator_takes_over(chat, model, target, goes_on):
    never = threading.Event()
    said = '<tool_call> {"name": "x"} inventory is fine' if goes_on else 'get_service_status("inventory")'
    model.will(Say(said, pause=never if goes_on else None))
    answer = chat.say("is inventory up?").state["messages"][-1]
    never.set()
    assert answer["notice"] == (
        "openai:scripted wrote a tool call as plain text and was stopped, so the built-in investigator took over."
    )
    assert (len(chat.answers), len(model.requests)) == (1, 1)
    assert answer["text"].startswith("**inventory** is down.")


def test_citing_a_call_when_none_was_ever_made_is_an_invented_result(chat, model, caplog):
    model.will("[call 1]\n\nINC-999 is open, on webapp. password=hunter2")
    answer = chat.say("Show INC-999").state["messages"][-1]
    assert "made up a tool's result and was stopped" in answer["notice"]
    assert "webapp" not in json.dumps(chat.state)
    assert ("is open, on webapp" in caplog.text, "hunter2" in caplog.text) == (True, False)
    model.will("As I said, there is no such incident [call 1].")
    assert chat.say("Are you sure?").state["messages"][-1]["author"] == "openai:scripted"


@pytest.mark.parametrize(
    "again", ["* Service: web\n", "It is inventory. It was down for ten minutes. ", "Down.\n\n"]
)
def test_a_model_that_goes_round_in_circles_is_stopped(chat, model, target, again):
    model.will("It is down.\n\n" + again * 40)
    answer = chat.say("is inventory up?").state["messages"][-1]
    assert "repeated itself and was stopped" in answer["notice"]
    assert answer["text"].startswith("**inventory** is down.")


@pytest.mark.parametrize(
    "text",
    [
        "```\n" + "ERROR refused\n" * 40,
        "> ERROR refused\n" * 40,
        "".join(f"**service-{n}**\n- Status: operational\n" for n in range(9)),
        "The pool of inventory is exhausted, and its callers wait for it until they time out. " * 4,
        "| --- " * 60,
        "| ok " * 12,
        LONG_ANSWER[:195] + "zzzzz",
        "",
    ],
)
def test_a_quoted_log_or_a_list_is_no_loop(text):
    assert not is_looping(text)


def test_the_fence_s_tags_are_left_out_of_an_answer(chat, model):
    model.will("On call is <data>Primary Pager</data>.")
    assert chat.say("Hello").state["messages"][-1]["text"] == "On call is Primary Pager."


def test_a_deploy_that_the_ranking_names_may_be_said_to_have_happened(chat, model, tmp_path):
    shop = Shop(tmp_path).create().deploy("v1", "v2")
    factories.incident(shop.service)
    factories.service("cart")
    model.will("The shop service's bad deploy was deployed 50 seconds before the cart's trouble began.")
    answer = chat.say("Investigate INC-001").state["messages"][-1]
    assert model.tool_results()[1]["causes"][0]["kind"] == "bad_deploy"
    assert (answer["author"], answer["warnings"]) == ("openai:scripted", [])
