"""What a turn asks of the database, and how large a conversation may grow."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.support.models import call

pytestmark = pytest.mark.usefixtures("transactional_db")


def queries_of_a_turn(model, chat):
    model.will(
        call("get_service_status", name="inventory"),
        call("list_incidents", service="inventory"),
        call("list_services"),
        "It is down.",
    )
    chat.send("What is wrong?")
    with CaptureQueriesContext(connection) as made:
        chat.workers.drain()
        return sum(not one["sql"].startswith(("BEGIN", "COMMIT")) for one in made)


def test_a_turn_makes_a_fixed_number_of_queries_however_long_its_conversation(
    model, chat, target, monkeypatch
):
    monkeypatch.setattr("agent.runtime.turns.POLL_EVERY_S", 3600)  # or a slow machine would look more often
    monkeypatch.setattr("agent.runtime.draft.EVERY_S", 3600)
    model.will("Hello.")
    chat.say("Hello")  # a process's first turn polls once more, as its subscriber connects
    counts = [queries_of_a_turn(model, chat) for _ in range(4)]
    assert chat.codes == [None] * 12
    assert counts == [counts[0]] * 4
    assert counts[0] <= 75


def test_a_full_conversation_refuses_a_message_and_keeps_what_it_has(chat, monkeypatch):
    monkeypatch.setattr("agent.chat.turns.MAX_TURNS", 2)
    chat.say("One").say("Two")
    refused = chat.api.post(f"{chat.url}messages/", {"text": "Three"})
    assert (refused.status_code, refused.json()["code"]) == (409, "full")
    assert [one["text"] for one in chat.state["messages"] if one["role"] == "user"] == ["One", "Two"]
