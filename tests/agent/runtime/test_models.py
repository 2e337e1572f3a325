"""Each provider, over HTTP, against a server that speaks its protocol."""

import re
import threading

import pytest

from agent.model_choice import BUILT_IN
from agent.models import Turn
from tests.support.models import Fail, Say, call
from tests.support.programs import free_port

KEYS = {"openai": "OPENAI_API_KEY", "anthropic": "ANTHROPIC_API_KEY", "gemini": "GEMINI_API_KEY"}
MODELS = {
    "chat": "openai:scripted",
    "responses": "openai:gpt-6",
    "anthropic": "anthropic:claude-scripted",
    "gemini": "gemini:gemini-scripted",
}


@pytest.fixture(params=list(MODELS))
def provider(request, model, settings):
    settings.AGENT_MODEL = MODELS[request.param]
    return settings.AGENT_MODEL.partition(":")[0]


def last_message(chat):
    return chat.state["messages"][-1]


def test_reads_then_answers(provider, model, chat, target, settings):
    model.will(call("get_service_status", name="inventory"), "It is down.")
    chat.say("How is inventory?")
    assert chat.status == "idle"
    assert chat.answers == ["It is down."]
    assert last_message(chat)["author"] == settings.AGENT_MODEL
    assert chat.calls[0]["result"]["service"]["status"] == "down"
    assert "The check exited with status 1" in str(model.requests[1])
    assert Turn.objects.values_list("input_tokens", "output_tokens", "model_calls").get() == (20, 10, 2)


def test_text_beside_parallel_calls_is_kept_in_order(provider, model, chat, target):
    model.will(Say("Looking now.", [("list_services", {}), ("list_incidents", {})]), "Nothing open.")
    chat.say("Look")
    assert chat.answers == ["Looking now.", "Nothing open."]
    assert [(one["tool"], one["status"]) for one in chat.calls] == [
        ("list_services", "succeeded"),
        ("list_incidents", "succeeded"),
    ]


def test_the_key_is_sent(provider, model, chat, monkeypatch):
    monkeypatch.setenv(KEYS[provider], "the-key")
    chat.say("Hello")
    assert "the-key" in str(model.headers[0])


@pytest.mark.parametrize("trouble", [Fail(429), Fail(503), Say("Half an answer", breaks_off=True), Say("")])
def test_a_passing_failure_is_tried_again(provider, model, chat, trouble):
    model.will(trouble, "All well.")
    chat.say("Hello")
    assert chat.answers == ["All well."]
    assert len(model.requests) == 2


def test_the_investigator_takes_over_when_retries_run_out(provider, model, chat, target, settings):
    model.otherwise = Fail(500)
    chat.say("What is broken?")
    assert len(model.requests) == 3
    message = last_message(chat)
    assert "inventory is down" in message["text"]
    assert message["author"] == "the built-in investigator"
    said = "answered with an error (HTTP 500): “the server's own words”"
    assert f"{settings.AGENT_MODEL} {said}" in message["notice"]


def test_a_refusal_is_reported_in_the_servers_words_without_secrets(
    provider, model, chat, monkeypatch, caplog
):
    monkeypatch.setenv(KEYS[provider], "plainkey")
    model.will(Fail(400, message="Too long\0 for plainkey,\nwith password=hunter2222. " + "More. " * 500))
    notice = last_message(chat.say("Hello"))["notice"]
    assert "(HTTP 400): “Too long" in notice
    assert len(notice) < 600
    assert not any(word in notice + caplog.text for word in ("plainkey", "hunter2222", "AGENT_MODEL", "\0"))


@pytest.mark.parametrize(
    ("provider", "event"),
    [
        ("chat", {"error": {"message": "Overloaded"}}),
        ("responses", {"type": "error", "code": "server_error", "message": "Overloaded"}),
        ("responses", {"type": "response.failed", "response": {"error": {"message": "Overloaded"}}}),
        ("anthropic", {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}),
        ("gemini", {"error": {"code": 503, "message": "Overloaded"}}),
    ],
    indirect=["provider"],
)
def test_an_error_in_the_middle_of_a_stream_is_reported_too(provider, model, chat, event, settings):
    settings.AGENT_MAX_RETRIES = 0
    model.will(Say("Half an answer", ends_with=event))
    assert "“Overloaded”" in last_message(chat.say("Hello"))["notice"]


def test_a_filtered_answer_says_why(provider, model, chat, settings):
    settings.AGENT_MAX_RETRIES = 0
    model.will(Say(filtered=True))
    assert re.search("gave no answer.*(content_filter|SAFETY)", last_message(chat.say("Hello"))["notice"])


def test_reasoning_is_not_silence_nor_shown_and_is_counted_once(provider, model, chat, settings):
    settings.AGENT_MODEL_TIMEOUT_S = 1
    model.will(Say("Well.", thoughts=("Hmm. ",) * 6, pace_s=0.2, tokens=(10, 500), reasoning_tokens=480))
    assert chat.say("Hello").answers == ["Well."]
    assert Turn.objects.get().output_tokens == 500


def test_the_output_limit_is_a_setting_and_is_named_when_reasoning_uses_it_up(
    provider, model, chat, settings
):
    settings.AGENT_MAX_OUTPUT_TOKENS = 23_456
    model.will(Say(thoughts=("Hmm.",), cut_short=True))
    assert "23,456 tokens (AGENT_MAX_OUTPUT_TOKENS)" in last_message(chat.say("Hello"))["notice"]
    assert re.findall(r'"max\w+okens": (\d+)', model.heard) == ["23456"]


def test_a_result_with_a_key_named_content_arrives_whole(provider, model, chat, add_tool):
    def page() -> dict:
        return {"content": "words", "author": "someone"}

    add_tool(page)
    model.will(call("page"))
    chat.say("Read")
    assert "someone" in model.heard


@pytest.mark.parametrize("status", [401, 404])
def test_a_refusal_is_not_tried_again_and_names_the_setting(provider, model, chat, status):
    model.will(Fail(status))
    chat.say("Hello")
    assert len(model.requests) == 1
    assert (KEYS[provider] if status == 401 else "AGENT_MODEL") in last_message(chat)["notice"]


def test_a_silent_model_times_out_once(provider, model, chat, settings):
    settings.AGENT_MODEL_TIMEOUT_S = 0.5
    release = threading.Event()
    model.will(Say("Let me think", pause=release))
    chat.say("Hello")
    release.set()
    assert len(model.requests) == 1
    assert "AGENT_MODEL_TIMEOUT_S" in last_message(chat)["notice"]


def test_an_unreachable_model_names_its_setting(provider, chat, settings):
    settings.AGENT_MODEL_URL = f"http://127.0.0.1:{free_port()}/v1"
    assert "AGENT_MODEL_URL" in last_message(chat.say("Hello"))["notice"]


def test_a_missing_key_is_named_before_anything_is_sent(chat, settings):
    settings.AGENT_MODEL = "anthropic:any"
    assert "set ANTHROPIC_API_KEY" in last_message(chat.say("Hello"))["notice"]


def test_an_answer_cut_at_the_length_limit_says_so(provider, model, chat):
    model.will(Say("The cause is", cut_short=True))
    assert "length limit" in chat.say("Why?").answers[0]


@pytest.mark.parametrize("provider", ["chat", "responses", "anthropic"], indirect=True)
@pytest.mark.parametrize("raw", ['{"status": ', "[1, 2]", "null"])
def test_broken_arguments_do_not_run_an_all_optional_tool(provider, model, chat, raw):
    model.will(Say(calls=[("list_incidents", raw)]))
    assert chat.say("List").codes == ["schema_invalid"]
    assert chat.status == "idle"


@pytest.mark.parametrize("provider", ["gemini"], indirect=True)
def test_geminis_thought_signature_is_sent_back(provider, model, chat):
    model.will(call("list_services"))
    chat.say("List")
    assert model.requests[1]["contents"][1]["parts"][0]["thoughtSignature"] == "c2ln"


def test_retry_after_is_honoured(model, chat, monkeypatch):
    waits = []

    async def sleep(seconds):
        waits.append(seconds)

    monkeypatch.setattr("asyncio.sleep", sleep)
    monkeypatch.setattr("agent.runtime.draft.EVERY_S", 0)  # it sleeps too
    model.will(Fail(429, {"Retry-After": "3"}), Fail(429, {"Retry-After": "900"}))
    chat.say("Hello")
    assert [wait for wait in waits if wait] == [3, 10]


def test_the_answer_is_shown_while_it_arrives(model, chat, monkeypatch):
    drafts, seen = [], threading.Event()

    def announce(*topics):
        drafts.append(Turn.objects.get().draft)
        if drafts[-1]:
            seen.set()

    monkeypatch.setattr("core.web.live.announce", announce)
    model.will(Say("Inventory is down.", pause=seen))
    chat.say("Hello")
    assert "Inventory " in drafts
    assert Turn.objects.get().draft == ""


def test_every_request_starts_with_the_same_instruction_and_tools(model, chat):
    chat.say("One {braces} here").say("Two")
    first, second = model.requests
    assert first["tools"] == second["tools"]
    assert first["messages"] == second["messages"][:2]
    assert None not in first.values()


def test_a_client_that_cannot_be_made_leaves_the_answer_to_the_investigator(
    model, chat, monkeypatch, settings
):
    def broken(name, options):
        raise FileNotFoundError("no such certificate file")

    monkeypatch.setattr("agent.runtime.providers.chat.connect", broken)
    model_name = "openai:never-made"
    settings.AGENT_MODEL = model_name
    last = chat.say("What is broken?").state["messages"][-1]
    assert (last["author"], model_name in last["notice"], model.requests) == (BUILT_IN, True, [])
