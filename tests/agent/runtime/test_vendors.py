"""Each vendor's own rules. The scripted server refuses a breach, as theirs would, and then fails the test."""

import json
from dataclasses import replace

import pytest

from agent.model_choice import ModelChoice
from agent.models import Turn
from agent.protocols.mcp.arguments import model_of
from agent.runtime import probe
from agent.runtime.schemas import portable
from agent.tools import registry
from approvals import decisions
from approvals.models import Proposal
from tests.support.models import LONG_ANSWER, Fail, Say, rules
from tests.support.target import RATIONALE, Target, sign

SERVERS = {
    "openai": ("openai:gpt-6", ""),
    "claude": ("anthropic:claude-scripted", ""),
    "gemini": ("gemini:gemini-scripted", ""),
    "deepseek": ("openai:deepseek-scripted", "deepseek"),
    "gemini-compatible": ("openai:gemini-scripted", "gemini"),
    "azure": ("openai:deployment", "azure"),
}


@pytest.fixture(params=list(SERVERS))
def vendor(request, model, settings):
    settings.AGENT_MODEL, model.dialect = SERVERS[request.param]
    return request.param


def only(*names):
    return pytest.mark.parametrize("vendor", names, indirect=True)


def thinking(text="", calls=()):
    return Say(text, list(calls), thoughts=("Let me ", "see."))


def authors(chat):
    return {one["author"] for one in chat.state["messages"] if one["role"] == "agent"}


def test_two_proposals_with_talk_between_their_outcomes(
    vendor, model, chat, target, approver, workers, tmp_path, settings
):
    Target(tmp_path, "checkout").create()
    both = [{"name": "inventory"}, {"name": "checkout"}]
    model.otherwise = thinking("Noted.")
    model.will(
        *(thinking(calls=[(tool, one) for one in both]) for tool in ("get_service_status", "restart_service"))
    )
    chat.say("Restart both")
    sign(approver, Proposal.objects.get(target="checkout"))
    workers.drain()
    chat.say("Do not resolve the incident")
    decisions.reject(Proposal.objects.get(target="inventory").pk, user=approver, rationale=RATIONALE)
    workers.drain()
    assert all(text in json.dumps(model.requests[-1]) for text in ("Do not resolve", RATIONALE))
    chat.say("Thanks")
    assert (chat.answers, authors(chat)) == (["Noted."] * 4, {settings.AGENT_MODEL})
    if vendor == "claude":
        assert json.dumps(model.requests[-1]).count('"signature"') == 5
        assert [rules.stale_thinking(request) for request in model.requests] == [[]] * 6


def test_a_model_carries_on_from_the_investigators_calls(vendor, model, chat, target, settings, workers):
    settings.AGENT_MAX_MODEL_CALLS = 1
    model.will(Fail(400))
    assert chat.say("What is broken?").status == "failed"
    assert chat.calls
    chat.api.post(f"{chat.url}retry/")
    workers.drain()
    assert chat.answers[-1] == "Done."


def test_doctors_requests_keep_the_rules(vendor, model, settings):
    settings.AGENT_CONTEXT_TOKENS = 6000
    model.will(thinking(calls=[("get_service_status", {"name": "checkout"})]))
    assert "called a tool" in probe.check(ModelChoice(*settings.AGENT_MODEL.split(":")))
    assert len(model.requests) == 2


def test_a_conversation_can_move_between_models(model, chat, settings):
    for name, dialect in [*SERVERS.values(), ("anthropic:claude-haiku-4-5", ""), ("openai:local", "")]:
        settings.AGENT_MODEL, model.dialect = name, dialect
        model.will(Say(calls=[("list_services", {})], thoughts=() if "haiku" in name else ("Hmm.",)))
        assert chat.say("List").state["messages"][-1]["author"] == name


@pytest.mark.parametrize(
    ("name", "url", "api", "chosen"),
    [
        ("gpt-4.1", "", "auto", "responses"),
        ("o3", "https://eu.api.openai.com/v1", "auto", "responses"),
        ("deployment", "https://team.openai.azure.com/openai/v1", "auto", "responses"),
        ("gpt-5.6-sol", "https://gateway.example.com/v1", "auto", "responses"),
        ("alias", "https://gateway.example.com/v1", "responses", "responses"),
        ("gpt-oss:20b", "http://127.0.0.1:11434/v1", "auto", "chat"),
        ("gpt-4.1", "https://gateway.example.com/v1", "auto", "chat"),
        ("gpt-6", "https://gateway.example.com/v1", "chat", "chat"),
    ],
)
def test_which_of_openais_apis_is_used(settings, monkeypatch, name, url, api, chosen):
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    settings.AGENT_MODEL_URL, settings.AGENT_MODEL_API = url, api
    assert ModelChoice("openai", name).api == chosen


@only("openai")
def test_openai_is_asked_to_keep_nothing(vendor, model, chat):
    chat.say("Hello")
    assert (model.paths, model.requests[0]["store"]) == (["/v1/responses"], False)


@only("openai")
def test_the_scripted_server_refuses_a_breach(vendor, model, chat, settings):
    settings.AGENT_MODEL_API = "chat"
    assert "Use /v1/responses" in chat.say("Hello").state["messages"][-1]["notice"]
    assert model.breaches.pop()


@only("openai", "azure")
def test_a_tool_with_a_bare_array_is_offered(vendor, model, chat, monkeypatch):
    schema = {"type": "object", "properties": {"tags": {"type": ["array", "null"]}}}
    tool = replace(registry.tools["list_services"], name="tagged", Args=model_of("tagged", schema))
    monkeypatch.setitem(registry.tools, "tagged", tool)
    assert chat.say("Hello").answers == ["Done."]
    assert '"tags"' in model.heard


def test_every_array_gets_items_and_no_value_is_changed():
    bare, filled = {"type": "array"}, {"type": "array", "items": {}}

    def schema(array, pair):
        properties = {
            "default": array,
            "either": {"anyOf": [array]},
            "rows": {"type": "array", "items": array},
        }
        return {"properties": properties | {"pair": pair}, "$defs": {"enum": array}, "default": bare}

    given = schema(bare, bare | {"items": [bare]})
    assert portable(given) == schema(filled, bare | {"items": {"anyOf": [filled]}})
    assert bare == {"type": "array"}


@only("claude")
def test_claude_is_told_what_to_cache(vendor, model, chat):
    request = chat.say("Hello") and model.requests[0]
    marked = request["tools"][-1], request["system"][-1], request["messages"][-1]["content"][-1]
    assert [one["cache_control"] for one in marked] == [{"type": "ephemeral"}] * 3


@only("claude")
def test_claude_goes_on_after_compaction_has_changed_its_history(vendor, model, chat, settings):
    settings.AGENT_CONTEXT_TOKENS = 6000
    model.otherwise = thinking(LONG_ANSWER)
    for _ in range(5):
        chat.say("And more. " * 100)
    assert rules.stale_thinking(model.requests[-1])
    assert authors(chat) == {settings.AGENT_MODEL}


@only("deepseek")
def test_reasoning_goes_back_as_it_came_whatever_the_model_is_called(vendor, model, chat, settings):
    settings.AGENT_MODEL = "openai:alias"
    model.will(thinking("Looking.", [("list_services", {})]))
    chat.say("List")
    sent = model.requests[1]["messages"][2]
    assert (sent["content"], sent["reasoning_content"]) == ("Looking.", "Let me see.")


@only("gemini-compatible")
def test_calls_that_share_an_index_stay_apart_and_keep_their_signature(vendor, model, chat, target, settings):
    settings.AGENT_MODEL = "openai:alias"
    made = [("get_service_status", {"name": "inventory"}), ("list_incidents", {})]
    model.will(Say(calls=made, tokens=(10, 50), reasoning_tokens=40))
    chat.say("Look")
    assert [(one["tool"], one["status"]) for one in chat.calls] == [(name, "succeeded") for name, _ in made]
    first, second = model.requests[1]["messages"][2]["tool_calls"]
    assert (first["extra_content"], "extra_content" in second) == (
        {"google": {"thought_signature": "c2ln"}},
        False,
    )
    assert Turn.objects.get().output_tokens == 55


def test_calls_with_no_index_are_told_apart_by_their_ids(model, chat):
    pieces = [
        {"id": "a", "function": {"name": "list_services", "arguments": ""}},
        {"id": "b", "function": {"name": "list_incidents", "arguments": "{"}},
        {"id": "b", "function": {"name": "list_incidents", "arguments": "}"}},
        {"id": "b"},
    ]
    model.will(Say(ends_with={"choices": [{"delta": {"tool_calls": pieces}, "finish_reason": "stop"}]}))
    made = [(one["tool"], one["status"]) for one in chat.say("Look").calls]
    assert made == [("list_services", "succeeded"), ("list_incidents", "succeeded")]


def test_evidence_that_the_model_did_not_ask_for_is_taken(vendor, model, chat, target):
    model.will("It is the pool.")
    assert chat.say("Investigate inventory").answers == ["It is the pool."]
    assert (len(model.requests), "pool exhausted" in model.heard) == (1, True)
