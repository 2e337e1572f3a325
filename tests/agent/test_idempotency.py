import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from agent.models import Turn
from tests.support import factories


@pytest.fixture
def api(engineer):
    return factories.api(engineer)


def start(api):
    return f"/api/v1/conversations/{api.post('/api/v1/conversations/').json()['id']}/messages/"


def send(api, url, text, key):
    return api.post(url, {"text": text}, headers={"Idempotency-Key": key})


def test_a_repeat_adds_nothing_even_when_the_conversation_is_full(api, monkeypatch):
    monkeypatch.setattr("agent.chat.turns.MAX_WAITING", 1)
    url = start(api)
    first, again = (send(api, url, "Why? password=hunter2hunter2", "k") for _ in range(2))
    assert (first.status_code, again.status_code, again.json()) == (202, 202, first.json())
    assert send(api, url, "Why?", "other").json()["code"] == "busy"
    assert Turn.objects.count() == 1


def test_a_key_is_refused_for_other_text_but_not_in_another_conversation(api):
    url = start(api)
    send(api, url, "One", "k")
    refused = send(api, url, "Two", "k")
    assert (refused.status_code, refused.json()["code"]) == (409, "idempotency_key_reused")
    assert send(api, start(api), "Three", "k").status_code == 202
    assert [turn.text for turn in Turn.objects.all()] == ["One", "Three"]


def test_what_is_refused_uses_up_no_key_and_without_one_every_message_counts(api):
    url = start(api)
    sent = [("One", "k" * 256), ("One", "a\0"), ("One", "é"), ("x" * 20_001, "k"), ("One", "k")]
    sent += [("One", "")] * 2
    assert [send(api, url, *one).status_code for one in sent] == [400] * 4 + [202] * 3
    assert Turn.objects.count() == 3


@pytest.mark.usefixtures("transactional_db")
def test_repeats_at_the_same_moment_make_one_turn(api, engineer, workers):
    url, together = start(api), threading.Barrier(6)

    def repeat(client):
        together.wait(60)
        try:
            return send(client, url, "Once", "k").status_code
        finally:
            connection.close()

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(repeat, [factories.api(engineer) for _ in range(6)])) == [202] * 6
    assert (Turn.objects.count(), len(workers.published)) == (1, 1)
