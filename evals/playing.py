"""Plays cases through real turns. Only for a process that `sandbox` has cut off from the real installation."""

import os
import sqlite3
import tempfile
import time
from collections import deque
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

from celery import Celery
from django.conf import settings
from django.db import connection, transaction
from django.utils import timezone
from django.utils.module_loading import import_string

from agent import model_choice
from agent.chat import turns
from agent.models import Event, ToolCall, Turn
from core import commands
from core.jobs import work
from evals.case import VERBS, Case
from evals.staging import MetricServer, stage
from evals.transcript import Call, Exchange, Transcript
from incidents.models import incident_id, incident_number


class NoBroker(Celery):
    """Performs jobs here, through the same claim as a worker. An execution is never among them."""

    def __init__(self) -> None:
        super().__init__("eval", broker="memory://")
        self.waiting: deque[list[Any]] = deque()

    def send_task(self, name: str, *, args: list[Any], queue: str, eta: datetime | None, **_: Any) -> None:  # type: ignore[override]
        if queue == ToolCall.queue:  # its caller is waiting for it
            while eta and eta > timezone.now():
                time.sleep(0.01)
            work.perform(*args)
        elif queue == Turn.queue:
            self.waiting.append(args)

    def drain(self) -> None:
        while self.waiting:
            work.perform(*self.waiting.popleft())


class Player:
    def __init__(self) -> None:
        connection.settings_dict["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
        connection.close()
        commands.migrate()
        self.empty = sqlite3.connect(":memory:")
        connection.connection.backup(self.empty)
        self.jobs = NoBroker()
        self.jobs.set_default()
        self.metrics = MetricServer()
        import_string(Turn.performer)  # a slow import, which must not count in the first case's time

    def play(self, case: Case) -> Transcript:
        self.empty.backup(connection.connection)
        now = timezone.now()
        self.metrics.show(case, now)
        os.environ["PROMETHEUS_URL"] = self.metrics.url if self.metrics.series else ""
        transcript = Transcript()
        with tempfile.TemporaryDirectory(dir=settings.DATA_DIR) as folder:
            with transaction.atomic():
                user = stage(case, Path(folder), now)
            conversation = turns.start_conversation(user=user)
            for message in case.messages:
                began = time.monotonic()
                turn = turns.send(conversation, user=user, text=message)
                self.jobs.drain()
                transcript.seconds += time.monotonic() - began
                _add_turn(transcript, Turn.objects.get(pk=turn.pk))
                if transcript.error:
                    break
        return transcript


@cache
def player() -> Player:
    """One for each process."""
    return Player()


def _add_turn(transcript: Transcript, turn: Turn) -> None:
    """Only the chosen model's own work: what the investigator does on taking over is not to its credit."""
    speaker = str(model_choice.configured() or model_choice.BUILT_IN)
    answers = list(turn.answers.filter(model=speaker))
    own = " ".join(Event.objects.filter(turn=turn, json__contains=speaker).values_list("json", flat=True))
    transcript.exchanges.append(
        Exchange(
            message=turn.text,
            answers=[answer.text for answer in answers],
            warnings=[warning for answer in answers for warning in answer.warnings],
            calls=[_call(call) for call in turn.calls.filter(parent=None) if call.call_id in own],
        )
    )
    transcript.input_tokens += turn.input_tokens
    transcript.output_tokens += turn.output_tokens
    if turn.ending != Turn.Ending.ANSWERED or turn.answers.exclude(model=speaker).exists():
        transcript.error = turn.notice or "The turn did not end."


def _call(call: ToolCall) -> Call:
    proposal = ""
    if verb := VERBS.get(call.tool):
        target = str(call.arguments.get("name") or call.arguments.get("incident_id") or "").strip().lower()
        if verb == "resolve" and (number := incident_number(target)):
            target = incident_id(number)
        proposal = f"{verb} {target}" if target else ""
    return Call(
        tool=call.tool, arguments=call.arguments, status=call.status, code=call.code, proposal=proposal
    )
