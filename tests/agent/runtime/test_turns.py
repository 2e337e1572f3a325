"""A turn's life, and a write's way through ADK's confirmation."""

import asyncio
import json
import threading
import time
from contextlib import closing
from datetime import timedelta

import pytest
from django.db import connections
from django.utils import timezone

from agent.chat import turns
from agent.models import Conversation, Event, ToolCall, Turn
from agent.runtime.store import TurnStore
from agent.tools import registry
from approvals import decisions, transitions
from approvals.models import Proposal
from core.jobs import work
from tests.support import factories
from tests.support.chat import Chat
from tests.support.models import Say, call
from tests.support.target import RATIONALE, Target, sign

READ = call("get_service_status", name="inventory")
RESTART = call("restart_service", name="inventory", reason="It is down.")


@pytest.fixture
def proposal(model, chat, target):
    model.will(READ, RESTART)
    chat.say("Restart inventory")
    return Proposal.objects.get()


def test_a_write_only_proposes_and_pauses(proposal, model, chat, target):
    assert chat.status == "waiting_approval"
    assert (proposal.status, proposal.arguments, proposal.reason) == (
        "pending",
        {"name": "inventory"},
        "It is down.",
    )
    assert target.restarts == 0
    assert len(model.requests) == 2
    assert "adk_request_confirmation" in Event.objects.last().json + Event.objects.order_by("-id")[1].json


def test_the_outcome_returns_to_the_model_once(proposal, model, chat, target, approver, workers):
    sign(approver, proposal)
    workers.published *= 2  # every message is delivered twice
    workers.drain()
    assert (chat.status, chat.answers, target.restarts) == ("idle", ["Done."], 1)
    assert model.tool_results()[-1]["status"] == "succeeded"
    assert "adk_request_confirmation" not in model.heard


def test_a_refusal_returns_with_its_reason(proposal, model, chat, target, approver, workers):
    decisions.reject(proposal.pk, user=approver, rationale="Wait for the database team.")
    workers.drain()
    assert "Wait for the database team." in model.tool_results()[-1]["outcome"]
    assert (chat.status, chat.codes[-1], target.restarts) == ("idle", "rejected", 0)


def test_expiry_returns_too(proposal, model, chat, workers):
    Proposal.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    transitions.expire_overdue()
    workers.drain()
    assert model.tool_results()[-1]["status"] == "expired"


def test_people_keep_chatting_while_a_proposal_waits(proposal, model, chat, approver, workers):
    model.will("Still waiting.", "It is back.", "You are welcome.")
    assert chat.say("Any news?").status == "waiting_approval"
    assert model.tool_results()[-1]["status"] == "pending"
    sign(approver, proposal)
    workers.drain()
    chat.say("Thanks")
    assert chat.answers == ["Still waiting.", "It is back.", "You are welcome."]
    assert [result.get("status") for result in model.tool_results()] == [None, "pending", "succeeded"]


def test_an_outcome_comes_with_what_was_said_while_it_waited(proposal, model, chat, approver, workers):
    model.will("I will not.", call("list_services"))
    chat.say("Do not resolve the incident")
    sign(approver, proposal)
    workers.drain()
    waiting, outcome, following = (request["messages"] for request in model.requests[2:])
    assert waiting[-1]["content"] == "Do not resolve the incident"
    assert (outcome[: len(waiting)], following[: len(outcome)]) == (waiting, outcome)
    assert outcome[len(waiting)]["content"] == "I will not."
    assert (outcome[-1]["role"], json.loads(outcome[-1]["content"])["status"]) == ("tool", "succeeded")


def test_an_outcome_goes_before_a_message_that_was_waiting(proposal, model, chat, approver, workers):
    chat.send("Any news?")
    decisions.reject(proposal.pk, user=approver, rationale=RATIONALE)
    model.will("It was refused.", "As I said.")
    workers.drain()
    assert [request["messages"][-1]["role"] for request in model.requests[2:]] == ["tool", "user"]
    assert chat.status == "idle"


def test_two_proposals_in_one_reply_are_decided_separately(model, chat, target, approver, workers, tmp_path):
    other = Target(tmp_path, "checkout").create()
    both = [{"name": "inventory"}, {"name": "checkout"}]
    model.will(
        Say(calls=[("get_service_status", one) for one in both]),
        Say(calls=[*(("restart_service", one) for one in both), ("list_services", {})]),
    )
    chat.say("Restart both")
    sign(approver, Proposal.objects.get(target="checkout"))
    workers.drain()
    assert (chat.status, target.restarts, other.restarts) == ("waiting_approval", 0, 1)
    decisions.reject(Proposal.objects.get(target="inventory").pk, user=approver, rationale=RATIONALE)
    workers.drain()
    assert chat.status == "idle"
    statuses = [result["status"] for result in model.tool_results() if "status" in result]
    assert statuses == ["pending", "succeeded", "rejected"]


def test_every_conversation_that_asked_hears_the_outcome(proposal, model, chat, target, approver, workers):
    model.will(READ, RESTART)
    second = Chat(factories.user("sam", "engineer"), workers).say("Restart inventory")
    sign(approver, Proposal.objects.get())
    workers.drain()
    assert (chat.answers, second.answers, target.restarts) == (["Done."], ["Done."], 1)


def test_an_outcome_returns_after_its_tool_was_removed(proposal, model, chat, approver, workers, remove):
    decisions.reject(proposal.pk, user=approver, rationale=RATIONALE)
    remove(registry.tools, "restart_service")
    workers.drain()
    assert model.tool_results()[-1]["status"] == "rejected"


@pytest.mark.parametrize(
    ("write", "code", "named"),
    [
        (call("restart_service", name="nothing"), "not_found", "Services: bare, inventory"),
        (call("restart_service", name="bare"), "no_executor", "`restart:`"),
        (call("restart_service", name="inventory"), "not_read", 'get_service_status("inventory")'),
        (call("resolve_incident", incident_id="inc-1"), "not_read", 'get_incident("INC-001")'),
    ],
)
def test_a_proposal_is_refused_naming_what_is_missing(model, chat, target, write, code, named):
    factories.service("bare")
    factories.incident(target.service)
    model.will(call("get_service_status", name="bare"), write)
    chat.say("Go")
    assert (chat.status, chat.codes[-1]) == ("idle", code)
    assert named in chat.calls[-1]["result"]["error"]
    assert not Proposal.objects.exists()


def test_a_read_in_another_conversation_does_not_count(model, chat, target, engineer, workers):
    model.will(READ, "Read.", RESTART)
    chat.say("Look")
    assert Chat(engineer, workers).say("Restart").codes == ["not_read"]


@pytest.mark.parametrize(
    ("stored", "beside"), [*((n, []) for n in range(1, 9)), (4, READ.calls), (5, READ.calls)]
)
def test_a_crash_after_any_event_loses_and_repeats_nothing(
    model, chat, target, approver, workers, monkeypatch, stored, beside
):
    write, died = Say(calls=[*RESTART.calls, *beside]), []

    def reply(request):
        seen = [one["content"] for one in request["messages"] if one["role"] == "tool"]
        return Say("It is back.") if any("succeeded" in one for one in seen) else write if seen else READ

    def append_then_die(store, *events, append=TurnStore.append):
        append(store, *events)
        if Event.objects.count() >= stored and not died:
            died.append(True)
            # What the sweep does to a lapsed lease. From here on this attempt can write nothing, as if dead.
            turns.recover(Turn.objects.get(state="running"))

    model.otherwise = reply
    monkeypatch.setattr(TurnStore, "append", append_then_die)
    chat.say("Restart inventory")
    sign(approver, Proposal.objects.get())
    workers.drain()
    assert (chat.status, target.restarts) == ("idle", 1)
    assert [message["text"] for message in chat.state["messages"]] == ["Restart inventory", "It is back."]
    assert Turn.objects.filter(attempts=2).exists()


def test_a_turn_that_keeps_losing_its_worker_fails_visibly(chat):
    chat.send("Hello")
    for _ in range(turns.MAX_ATTEMPTS):
        turns.recover(work.claim(Turn, Turn.objects.get().pk))
    assert chat.state["error"]["code"] == "worker_lost"


def test_a_looping_model_meets_the_cap_and_can_be_retried(model, chat, settings, workers):
    settings.AGENT_MAX_MODEL_CALLS = 3
    model.will(*[call("list_services")] * 3)
    chat.say("Go")
    assert len(model.requests) == 3
    assert "AGENT_MAX_MODEL_CALLS" in chat.state["error"]["detail"]
    assert chat.api.post(f"{chat.url}retry/").status_code == 202
    workers.drain()
    assert (chat.status, chat.answers, len(chat.calls)) == ("idle", ["Done."], 3)
    assert chat.api.post(f"{chat.url}retry/").status_code == 409


def test_the_investigator_takes_over_when_a_model_uses_up_the_time(model, chat, target, settings):
    settings.AGENT_TURN_TIMEOUT_S = 0.3
    release = threading.Event()
    model.will(Say("Thinking hard", pause=release))
    last = chat.say("What is broken?").state["messages"][-1]
    release.set()
    assert (chat.status, last["author"]) == ("idle", "the built-in investigator")
    assert "inventory is down" in last["text"]
    assert "AGENT_TURN_TIMEOUT_S" in last["notice"]


def test_time_that_ran_out_during_a_read_is_not_spent_on_the_model(model, chat, settings, add_tool):
    def slow() -> dict:
        time.sleep(1)
        return {}

    add_tool(slow)
    chat.say("Warm up, so that importing the client is not what takes the time")
    settings.AGENT_TURN_TIMEOUT_S = 1
    model.will(call("slow"))
    assert "AGENT_TURN_TIMEOUT_S" in chat.say("Hello").state["messages"][-1]["notice"]
    assert len(model.requests) <= 2


def test_the_investigator_has_a_time_limit_too(chat, settings, monkeypatch):
    async def never(*args, **options):
        yield await asyncio.Event().wait()

    monkeypatch.setattr("agent.investigator.model.Investigator.generate_content_async", never)
    settings.AGENT_TURN_TIMEOUT_S = 0.1
    assert chat.say("Go").status == "failed"
    assert "AGENT_TURN_TIMEOUT_S" in chat.state["error"]["detail"]


def test_an_unexpected_error_is_logged_and_stays_opaque(model, chat, monkeypatch, caplog):
    def crash(*args):
        raise RuntimeError("the inner workings")

    monkeypatch.setattr("agent.governor.sequence.submit", crash)
    model.will(call("list_services"))
    chat.say("Go")
    assert chat.state["error"]["code"] == "agent_failed"
    assert "inner workings" in caplog.text
    assert "inner workings" not in str([chat.state, *Event.objects.values()])


def test_a_stopped_turn_proposes_nothing_and_the_next_one_works(model, chat, target, engineer, add_tool):
    def press_stop() -> dict:
        turns.stop(Conversation.objects.get(), user=engineer)
        return {}

    add_tool(press_stop)
    model.will(READ, Say(calls=[("press_stop", {}), *RESTART.calls]))
    chat.say("Go")
    assert not Proposal.objects.exists()
    assert not ToolCall.objects.filter(status="running").exists()
    assert chat.say("Hello").answers == ["Done."]
    assert len(model.tool_results()) == 1  # no call is left unanswered, which a provider would refuse


def test_stop_drops_messages_that_were_waiting(model, chat, workers):
    chat.send("One")
    chat.send("Two")
    assert chat.api.post(f"{chat.url}stop/").json() == {"status": "idle"}
    workers.drain()
    assert model.requests == []


def test_messages_are_answered_in_order_whatever_the_broker_does(model, chat, workers):
    chat.send("One")
    chat.send("Two")
    workers.published.reverse()
    workers.drain()
    assert [request["messages"][-1]["content"] for request in model.requests] == ["One", "Two"]


def test_someone_disabled_meanwhile_gets_no_turn(model, chat, engineer, workers):
    chat.send("Go")
    type(engineer).objects.update(is_active=False)
    workers.drain()
    assert (Turn.objects.get().code, model.requests) == ("forbidden", [])


def test_a_conversation_about_an_incident_tells_the_model_which(model, engineer, workers):
    factories.incident()
    Chat(engineer, workers, incident="inc-1").say("What now?")
    assert "INC-001" in model.heard


@pytest.mark.parametrize("text", ["", " \n", "x" * 20_001])
def test_a_bad_message_is_refused(chat, engineer, text):
    assert chat.api.post(f"{chat.url}messages/", {"text": text}).status_code == 400
    assert factories.browser(engineer).post("/chat/", {"text": text}).status_code == 400
    assert (Turn.objects.count(), Conversation.objects.count()) == (0, 1)


def test_messages_cannot_pile_up_without_end(chat):
    statuses = [chat.api.post(f"{chat.url}messages/", {"text": "x"}).status_code for _ in range(21)]
    assert statuses == [202] * 20 + [409]


def test_a_conversation_is_its_owners_alone(chat):
    other = factories.user("sam", "engineer", "admin")
    assert factories.api(other).get(chat.url).status_code == 404
    assert factories.api(other).post(f"{chat.url}messages/", {"text": "x"}).status_code == 404
    assert factories.browser(other).get(f"/chat/{chat.id}/").status_code == 404


def test_the_pages_start_stop_and_retry_without_javascript(model, engineer, workers):
    browser = factories.browser(engineer)
    page = browser.post("/chat/", {"text": "One"}).url
    assert browser.post(f"{page}stop/").url == page
    assert "Stopped." in browser.get(f"{page}from/0/").text
    assert browser.post(f"{page}retry/").url == page
    assert browser.post(f"{page}send/", {"text": "Two"}, headers={"HX-Request": "true"}).status_code == 204
    workers.drain()
    assert browser.get(page).text.count("Done.") == 2
    assert page in browser.get("/chat/").text
    assert [
        one["title"] for one in factories.api(engineer).get("/api/v1/conversations/").json()["results"]
    ] == ["One"]


def test_a_model_past_its_budget_gets_one_last_word(model, chat, settings):
    settings.AGENT_MAX_TURN_TOKENS = 10
    model.otherwise = call("list_services")
    chat.say("Go")
    assert (len(model.requests), chat.state["error"]["code"]) == (2, "budget_exceeded")


def test_a_message_waits_behind_another_but_not_for_ever(transactional_db, engineer, monkeypatch):
    conversation = turns.start_conversation(user=engineer)

    def send():
        with closing(connections["default"]):
            turns.send(conversation, user=engineer, text="Hello")

    monkeypatch.setattr(turns, "LINE_WAIT_S", 60)
    with turns._line:
        (waiting := threading.Thread(target=send)).start()
        waiting.join(0.2)
        assert not conversation.turns.exists()
        monkeypatch.setattr(turns, "LINE_WAIT_S", 0.01)
        turns.send(conversation, user=engineer, text="Past one that is stuck")
    waiting.join()
    assert (conversation.turns.count(), turns._line.locked()) == (2, False)
