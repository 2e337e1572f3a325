"""Plays a file of phrasings through real turns, and prints what came of each, for a reader to label.

    python -m benchmarks.phrasings FILE [LINES]

A line is one new conversation, on the installation of `phrasings.yaml` as it first stood. `[INC-004] text` is typed
on that incident's page. In `first >> second`, the last message is the one shown. `#` and a space start a comment.
"""

import os
import re
import sqlite3
import sys
import tempfile
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

import yaml

from benchmarks import throwaway

if TYPE_CHECKING:
    from accounts.models import User
    from agent.models import Turn
    from evals.playing import Player

ZONE = "Europe/Berlin"
SHOWN = 6  # lines of an answer


def _install(folder: Path, player: "Player") -> "User":
    from django.utils import timezone

    from accounts.models import User
    from approvals import decisions, proposing
    from approvals.models import Effect, Proposal
    from evals.case import Case
    from evals.staging import stage
    from incidents.models import Incident, Service
    from incidents.notes.actions import add_note

    now = timezone.now()
    case = Case.model_validate(yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text()))
    player.metrics.show(case, now)
    os.environ["PROMETHEUS_URL"] = player.metrics.url
    asker = stage(case, folder, now)
    User.objects.filter(pk=asker.pk).update(is_approver=True)
    other = User.objects.create(username="mia", is_engineer=True)
    for service in Service.objects.filter(name__in=["shop", "checkout", "payments"]):
        service.config |= {
            "rollback": {"command": ["true", "{version}"]},
            "scale": {"command": ["true", "{replicas}"], "max": 12},
        }
        service.save()
    _, yesterday, stale, orders = Incident.objects.order_by("number")
    Incident.objects.filter(pk=stale.pk).update(assignee=other, acknowledged_at=now - timedelta(hours=2))
    alert = {"name": "HighErrorRate", "status": "firing", "severity": "critical", "source": "generic"}
    orders.alerts.create(**alert, started_at=orders.opened_at)
    add_note(orders, user=other, text="Only orders in euros fail. Support knows.")
    add_note(yesterday, user=other, text="The pool was too small. A restart and a larger pool fixed it.")

    def propose(name: str) -> Proposal:
        return proposing.propose(
            user=other, action="restart_service", arguments={"name": name}, reason="It is unwell."
        )

    ran = propose("payments")
    decisions.approve(
        ran.pk,
        user=User.objects.get(username="approver"),
        rationale="As its runbook says.",
        digest=ran.digest,
    )
    then = yesterday.opened_at + timedelta(minutes=20)
    Proposal.objects.update(
        status="succeeded", effect=Effect.HELPED, created_at=then, ended_at=then, incident=yesterday
    )
    Service.objects.filter(name="payments").update(status="operational", status_since=then)
    propose("search")
    return User.objects.get(pk=asker.pk)


def _report(line: str, turn: "Turn", shown: int) -> bool:
    answer = turn.answers.last()
    print(f"\n> {line}")
    if answer is None:
        print(f"  FAILED: {turn.notice}")
        return False
    print(f"  understood: {str(answer.understood).lower()}; read as: {answer.read_as or '-'}")
    for call in turn.calls.exclude(proposal=None):
        print(f"  PROPOSED: {call.proposal}")
    for warning in answer.warnings:
        print(f"  WARNING: {warning}")
    for text in list(filter(None, answer.text.split("\n")))[:shown]:
        print(f"  | {text[:240]}")
    if answer.buttons:
        print("  buttons:", "  ".join(f"[{button['label']}]" for button in answer.buttons))
    return bool(answer.understood)


def play(lines: list[str], folder: Path, shown: int) -> None:
    from django.db import connection
    from django.utils import timezone

    from agent.chat import turns
    from agent.models import Turn
    from evals.playing import Player

    player, saved, understood = Player(), sqlite3.connect(":memory:"), 0
    asker = _install(folder, player)
    connection.connection.backup(saved)
    timezone.activate(ZONE)
    for line in lines:
        saved.backup(connection.connection)
        page = re.match(r"\[(INC-\d+)\]", line)
        conversation = turns.start_conversation(user=asker, incident=page[1] if page else "")
        for text in line[page.end() if page else 0 :].split(" >> "):
            turn = turns.send(conversation, user=asker, text=text)
            player.jobs.drain()
        understood += _report(line, Turn.objects.get(pk=turn.pk), shown)
    print(f"\nunderstood {understood} of {len(lines)}")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    typed = [each.strip() for each in Path(sys.argv[1]).read_text(encoding="utf-8-sig").splitlines()]
    with tempfile.TemporaryDirectory() as made:
        throwaway.set_up(
            Path(made),
            AGENT_MODEL="builtin",
            AGENT_JUDGE_MODEL="",
            AGENT_AUTO_INVESTIGATE="false",
            ALERTMANAGER_URL="",
        )
        play(
            [each for each in typed if each and not each.startswith("# ")],
            Path(made),
            int(sys.argv[2]) if sys.argv[2:] else SHOWN,
        )
