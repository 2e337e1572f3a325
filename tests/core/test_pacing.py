import asyncio

import pytest

from core import pacing
from seconder.handler import URGENT


@pytest.fixture(autouse=True)
def patience(monkeypatch):
    for name in ("PLACE_S", "URGENT_PLACE_S", "MAX_STANDSTILL_S"):
        monkeypatch.setattr(pacing, name, 3600)


class Requests:
    def __init__(self):
        self.pacer, self.running, self.tasks = pacing.Pacer(), [], {}

    async def _serve(self, name):
        async with self.pacer.place(urgent=name.isupper()):
            self.running.append(name)
            try:
                await asyncio.Event().wait()
            finally:
                self.running.remove(name)

    async def after(self, *, begin="", end=""):
        """Each letter is a request, and a capital an urgent one. Gives those that are running then."""
        self.tasks |= {name: asyncio.create_task(self._serve(name)) for name in begin}
        for name in end:
            self.tasks[name].cancel()
        for _ in range(10):
            await asyncio.sleep(0)
        return "".join(self.running)


def test_requests_begin_in_order_and_one_that_left_the_line_is_passed_over():
    async def play(requests):
        return [
            await requests.after(begin="abcde"),
            await requests.after(end="c"),
            await requests.after(end="a"),
        ]

    assert asyncio.run(play(Requests())) == ["ab", "ab", "bd"]


def test_an_urgent_request_begins_at_once_and_others_wait_for_its_end():
    async def play(requests):
        steps = [{"begin": "abcS"}, {"end": "ab"}, {"end": "S"}]
        return [(await requests.after(**step), requests.pacer._calm.is_set()) for step in steps]

    assert asyncio.run(play(Requests())) == [("abS", False), ("S", False), ("c", True)]


@pytest.mark.parametrize("ended", [("PLACE_S", "URGENT_PLACE_S"), ("MAX_STANDSTILL_S",)])
def test_requests_that_hang_do_not_stop_the_others(monkeypatch, ended):
    for name in ended:
        monkeypatch.setattr(pacing, name, 0)

    async def play(requests):
        await requests.after(begin="Sabcd")
        return await requests.after()

    assert sorted(asyncio.run(play(Requests()))) == sorted("Sabcd")


def test_a_long_line_keeps_its_order_for_as_long_as_it_moves(monkeypatch):
    async def play(requests):
        time_is_up = asyncio.Event()

        async def wait(tickets, timeout):
            await real_wait([*tickets, asyncio.create_task(time_is_up.wait())], return_when="FIRST_COMPLETED")

        async def later():
            time_is_up.set()
            time_is_up.clear()
            return await requests.after()

        monkeypatch.setattr(asyncio, "wait", wait)
        await requests.after(begin="abcde")
        await requests.after(end="a")
        return await later(), await later()

    real_wait = asyncio.wait
    assert asyncio.run(play(Requests())) == ("bc", "bcde")


@pytest.mark.parametrize(
    ("line", "urgent"),
    [
        ("POST /approvals/7/", True),
        ("POST /api/v1/proposals/7/approve/", True),
        ("POST /approvals/freezes/", True),
        ("POST /api/v1/freezes/", True),
        ("GET /readyz", False),
        ("GET /approvals/7/", False),
        ("POST /api/v1/proposals/", False),
        ("POST /api/v1/alerts/generic/", False),
    ],
)
def test_what_is_urgent(line, urgent):
    assert bool(URGENT.match(line)) == urgent
