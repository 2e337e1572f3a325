"""The people and the monitor who keep Seconder busy through its API, and note what it acknowledged."""

import itertools
import random
import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import httpx

from benchmarks.crash_drill.installation import Installation
from benchmarks.crash_drill.world import PLAN_COUNTS, SERVICES

PAUSE_S = 0.5
ALERTS_EACH_INCIDENT = 15
UNDER_WAY = ("pending", "approved", "running", "unknown")
# Only these are signed, as the services count them. The agent also proposes others by itself.
COUNTED = ("restart_service", "run_plan")
KINDS_OF_WORK = ("alert", "answer", "restart")


@dataclass
class Ledger:
    """Only what got a 2xx."""

    conversations: set[str] = field(default_factory=set)
    messages: set[str] = field(default_factory=set)
    alerts: set[str] = field(default_factory=set)
    proposals: set[int] = field(default_factory=set)
    decisions: set[tuple[int, bool]] = field(default_factory=set)  # the proposal, and whether it was signed
    endings: dict[int, str] = field(default_factory=dict)  # each that was shown, or settled


class Abandoned(Exception):
    pass


class Client:
    def __init__(self, site: Installation, seed: int) -> None:
        self.site, self.seed = site, seed
        self.ledger = Ledger()
        self.statuses: Counter[int] = Counter()  # 0 is no answer
        self.errors: list[str] = []
        # For each kind of work, when the latest piece that went through was begun.
        self.begun = dict.fromkeys(KINDS_OF_WORK, 0.0)
        self._numbers = itertools.count(1)
        self._winding_down, self._abandoned = threading.Event(), threading.Event()
        self._http = httpx.Client(trust_env=False, timeout=20, headers={"Connection": "close"})
        rounds = [self._alert, self._chat, *(partial(self._operate, name) for name in SERVICES)]
        self._threads = [threading.Thread(target=self._repeat, args=pair) for pair in enumerate(rounds)]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def stop(self, within_s: float) -> bool:
        """Lets each finish what they began. False when someone was still waiting for Seconder."""
        self._winding_down.set()
        deadline = time.monotonic() + within_s
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0))
        finished = not any(thread.is_alive() for thread in self._threads)
        self._abandoned.set()
        for thread in self._threads:
            thread.join()
        self._http.close()
        return finished

    def _repeat(self, place: int, one_round: Callable[[random.Random], None]) -> None:
        chance = random.Random(f"{self.seed}:{place}")
        while not self._winding_down.wait(PAUSE_S):
            try:
                one_round(chance)
            except Abandoned:
                return
            except Exception as error:
                self.errors.append(repr(error))

    def _pause(self) -> None:
        if self._abandoned.wait(PAUSE_S):
            raise Abandoned

    def _ask(self, person: str, path: str, body: Any = None, key: str = "") -> Any:
        """Tries the web processes until one answers. None for a conflict, which a repeat may well meet."""
        headers = {"Authorization": f"Bearer {self.site.tokens[person]}"}
        if key:
            headers["Idempotency-Key"] = key
        while True:
            for url in random.sample(self.site.urls, len(self.site.urls)):
                try:
                    method = "GET" if body is None else "POST"
                    reply = self._http.request(method, f"{url}/api/v1/{path}", json=body, headers=headers)
                except httpx.TransportError:
                    self.statuses[0] += 1
                    continue
                self.statuses[reply.status_code] += 1
                if reply.status_code == 409:
                    return None
                if reply.status_code < 500 and reply.status_code != 429:
                    return reply.raise_for_status().json()
            self._pause()

    def _went_through(self, kind: str, begun: float) -> None:
        self.begun[kind] = max(self.begun[kind], begun)

    def _alert(self, chance: random.Random) -> None:
        begun, count = time.monotonic(), len(self.ledger.alerts)
        title, service = f"Alert {next(self._numbers)}", f"batch-{count // ALERTS_EACH_INCIDENT}"
        if self._ask("monitor", "alerts/generic/", {"title": title, "service": service})["accepted"]:
            self.ledger.alerts.add(title)
            self._went_through("alert", begun)
        time.sleep(chance.uniform(0, 2))

    def _converse(self, order: str) -> Any:
        """Sends one message in a new conversation, and returns that once the agent has stopped working."""
        id_ = self._ask("erin", "conversations/", {})["id"]
        self.ledger.conversations.add(id_.replace("-", ""))
        text = f"{order}, please ({next(self._numbers)})"
        if self._ask("erin", f"conversations/{id_}/messages/", {"text": text}, key=text):
            self.ledger.messages.add(text)
        while (conversation := self._ask("erin", f"conversations/{id_}/"))["status"] == "working":
            self._pause()
        return conversation

    def _chat(self, chance: random.Random) -> None:
        begun = time.monotonic()
        conversation = self._converse(f"Check {chance.choice(SERVICES)}")
        has_read = any(call["status"] == "succeeded" for call in conversation["tool_calls"])
        if conversation["status"] == "idle" and has_read:
            self._went_through("answer", begun)

    def _operate(self, service: str, chance: random.Random) -> None:
        self.site.world.down.add(service)
        if service == SERVICES[0] or (service == SERVICES[1] and chance.random() < 0.3):
            self._converse(f"Restart {service}")
        else:
            wish: dict[str, Any] = {"action": "restart_service", "arguments": {"name": service}}
            if service == SERVICES[-1]:
                counts = ({"name": service, "replicas": count} for count in PLAN_COUNTS)
                steps = [*({"action": "scale_service", "arguments": one} for one in counts), wish]
                wish = {"action": "run_plan", "arguments": {"steps": steps}}
            if proposal := self._ask("erin", "proposals/", wish | {"reason": "It is down."}):
                self.ledger.proposals.add(proposal["id"])
        while latest := self._ask("ada", f"proposals/?service={service}&limit=1")["results"]:
            if latest[0]["status"] not in UNDER_WAY:
                break
            self._see_through(
                service, latest[0], sign=chance.random() < 0.85 and latest[0]["action"] in COUNTED
            )

    def _see_through(self, service: str, proposal: Any, *, sign: bool) -> None:
        world, id_, begun = self.site.world, proposal["id"], time.monotonic()
        path, decision = (
            f"proposals/{id_}/",
            {"rationale": "The drill says so.", "digest": proposal["digest"]},
        )
        if sign:
            world.signed[service] = id_
        for _ in range(2):  # a double click
            if self._ask("ada", path + ("approve/" if sign else "reject/"), decision):
                self.ledger.decisions.add((id_, sign))
        while (status := (found := self._ask("ada", path))["status"]) in UNDER_WAY:
            if status == "pending":
                self._ask("ada", path + ("approve/" if sign else "reject/"), decision)
            if status == "unknown":  # as a person would: by looking at the service
                number, step = next(one for one in enumerate(found["steps"], 1) if one[1]["status"] == status)
                outcome = "succeeded" if world.has_run(id_, number, step["action"]) else "failed"
                self._ask("ada", f"{path}settle/", {"outcome": outcome, "rationale": "I looked at it."})
                begun = 0
            self._pause()
        world.signed.pop(service, None)
        self.ledger.endings[id_] = status
        if status == "succeeded":
            self._went_through("restart", begun)
