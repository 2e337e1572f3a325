"""What a model is sent: at first, and when a conversation has grown long."""

import json

import pytest

from agent.runtime.compaction import BYTES_PER_TOKEN
from approvals import decisions
from approvals.models import Proposal
from tests.support import factories
from tests.support.chat import Chat
from tests.support.models import LONG_ANSWER, Say, call
from tests.support.target import RATIONALE, sign

BUDGET = 6000
PROPOSING = [call("get_service_status", name="inventory"), call("restart_service", name="inventory")]


def size(request):
    return len(json.dumps(request, separators=(",", ":"), ensure_ascii=False).encode())


@pytest.fixture
def tight(settings, model, add_tool):
    """A small budget. Afterwards every request must have kept to it, and have answered each of its calls."""

    def dump(lines: int) -> dict:
        return {"lines": [f"line {n} of a long and wordy result" for n in range(lines)]}

    add_tool(dump)
    settings.AGENT_CONTEXT_TOKENS = BUDGET
    yield
    for request in model.requests:
        assert size(request) <= BUDGET * BYTES_PER_TOKEN
        messages = request["messages"]
        asked = [made["id"] for message in messages for made in message.get("tool_calls") or []]
        assert asked == [message["tool_call_id"] for message in messages if message["role"] == "tool"]


def test_the_first_request_is_small_and_begins_the_same_for_everyone(model, chat, workers):
    chat.say("Hello")
    Chat(factories.user("sam", "engineer"), workers).say("Hi")
    first, second = model.requests
    assert size(first) < 9000
    assert (first["tools"], first["messages"][0]) == (second["tools"], second["messages"][0])
    assert not chat.state["messages"][-1]["compacted"]


def test_old_results_go_before_any_message(tight, model, chat, engineer):
    for number in range(3):
        model.will(call("dump", lines=80), f"Answer {number}")
        chat.say(f"Question {number}")
    first, *_, newest = model.tool_results()
    assert (first["call"], "omitted" in first, len(newest["lines"])) == (1, True, 80)
    assert all(text in json.dumps(model.requests[-1]) for text in ("Question 0", "Answer 0"))
    assert [len(made["result"]["lines"]) for made in chat.calls] == [80] * 3
    assert chat.state["messages"][-1]["compacted"]
    assert "AGENT_CONTEXT_TOKENS" in factories.browser(engineer).get(f"/chat/{chat.id}/").text


def test_results_too_large_by_themselves_are_cut_and_say_so(tight, model, chat):
    model.will(Say(calls=[("dump", {"lines": 700})] * 3))
    chat.say("Go")
    results = model.tool_results()
    assert [(one["call"], one["truncated"]) for one in results] == [(1, True), (2, True), (3, True)]
    assert all(len(one["lines"]) > 10 for one in results)


def chatter(model, chat):
    for number in range(6):
        model.will(LONG_ANSWER)
        chat.say(f"Remark {number}. " + "And more. " * 100)


def test_a_pending_proposal_outlasts_the_messages_around_it(tight, model, chat, target, approver, workers):
    model.will(*PROPOSING)
    chat.say("Restart inventory")
    chatter(model, chat)
    digest, *rest = model.requests[-1]["messages"][1:]
    assert "I wrote: Restart inventory" in digest["content"]
    assert "Remark 1" not in json.dumps(rest)
    assert rest[-1]["content"].startswith("Remark 5")
    assert [result["status"] for result in model.tool_results()] == ["pending"]

    sign(approver, Proposal.objects.get())
    workers.drain()
    assert (model.tool_results()[-1]["status"], target.restarts, chat.status) == ("succeeded", 1, "idle")


def test_an_ended_proposal_is_remembered_in_the_digest(tight, model, chat, target, approver, workers):
    model.will(*PROPOSING)
    chat.say("Restart inventory")
    proposal = Proposal.objects.get()
    decisions.reject(proposal.pk, user=approver, rationale=RATIONALE)
    workers.drain()
    chatter(model, chat)
    assert f"#{proposal.pk} rejected" in model.requests[-1]["messages"][1]["content"]
    assert model.tool_results() == []


def test_a_proposal_that_ended_after_more_talk_is_no_longer_kept(
    tight, model, chat, target, approver, workers
):
    model.will(*PROPOSING)
    chat.say("Restart inventory").say("Any news?")
    decisions.reject(Proposal.objects.get().pk, user=approver, rationale=RATIONALE)
    workers.drain()
    chatter(model, chat)
    digest = model.requests[-1]["messages"][1]["content"]
    assert ("rejected" in digest, "pending" in digest, "A proposal from" in digest) == (True, False, False)
    assert model.tool_results() == []


def test_the_last_message_is_never_cut(settings, model, chat):
    settings.AGENT_CONTEXT_TOKENS = 4000
    chat.say("y" * 15_000)
    assert model.requests[0]["messages"][-1]["content"] == "y" * 15_000
