"""Pubsub on one machine. test_redis.py has it through Redis."""

import asyncio
import os
import threading
from multiprocessing import get_context

import pytest

from core import pubsub
from tests.support.programs import eventually

FOR_EVER = 3600


@pytest.fixture
def folder(settings, tmp_path):
    settings.DATA_DIR = tmp_path
    return tmp_path / "pubsub"


def connected(wait):
    wait(FOR_EVER)  # connecting ends a wait, for what may have been missed


def test_a_message_from_another_process_ends_a_nap(folder):
    with pubsub.subscribe("calls", 7) as wait:
        connected(wait)
        ringer = get_context("fork").Process(target=pubsub.publish, args=["calls", 7])
        ringer.start()
        wait(FOR_EVER)
        ringer.join()
    assert ringer.exitcode == 0


def test_only_its_own_word_wakes_a_listener(folder):
    woken = []
    with pubsub.subscribe("calls", "last") as wait:
        connected(wait)
        with pubsub._on_message(lambda: woken.append(7), "calls", 7):
            for channel, word in [("calls", 8), ("other", 7), ("calls", 7), ("calls", "last")]:
                pubsub.publish(channel, word)
            wait(FOR_EVER)
    assert woken == [7]


def test_a_message_ends_a_nap_on_a_loop_and_without_one_time_does(folder):
    async def nap_thrice():
        with pubsub.subscribe_async("calls") as wait:
            await wait(FOR_EVER)
            await wait(0.001)
            threading.Thread(target=pubsub.publish, args=["calls"]).start()
            await wait(FOR_EVER)
        return "awake"

    assert asyncio.run(asyncio.wait_for(nap_thrice(), 60)) == "awake"


def test_a_killed_listeners_pipe_is_removed_and_a_frozen_ones_holds_nobody_up(folder):
    folder.mkdir()
    for name in ("calls.killed", "calls.frozen"):
        os.mkfifo(folder / name)
    frozen = os.open(folder / "calls.frozen", os.O_RDWR)
    for _ in range(100):
        pubsub.publish("calls", "x" * 2000)  # more than a pipe holds
    os.close(frozen)
    assert [path.name for path in folder.iterdir()] == ["calls.frozen"]


def test_a_listener_that_cannot_make_its_pipe_keeps_trying(folder, monkeypatch):
    monkeypatch.setattr(pubsub, "RECONNECT_AFTER_S", 0.01)
    folder.touch()
    with pubsub.subscribe("calls") as wait:
        pubsub.publish("calls")
        wait(0.05)
        folder.unlink()
        eventually(lambda: list(folder.glob("calls.*")), "the pipe")
    assert next(folder.iterdir()).is_fifo()
