"""The promises, held against the services' own counts, the client's ledger and the database's rows."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Set
from typing import Any

from benchmarks.crash_drill.client import Ledger
from benchmarks.crash_drill.installation import Installation
from benchmarks.crash_drill.world import PLAN_COUNTS

KEPT = 10  # findings of one incident

Check = Callable[[Installation, Ledger], Iterator[str]]


def _column(site: Installation, statement: str) -> set[Any]:
    return {value for (value,) in site.sql(statement)}


def _decisions(site: Installation) -> set[tuple[int, bool]]:
    return {(pk, bool(yes)) for pk, yes in site.sql("SELECT proposal_id, approved FROM approvals_decision")}


def _statuses(site: Installation) -> dict[int, str]:
    return dict(site.sql("SELECT id, status FROM approvals_proposal"))


def _prompted_again(site: Installation) -> Counter[str]:
    """How often each incident was investigated again with a new finding to prompt that.

    An incident keeps only its last findings, so a turn from before those cannot be checked, and counts too.
    """
    return Counter(
        text
        for (text,) in site.sql(f"""
            WITH turns AS (
                SELECT text, incident_id AS incident, turn.created_at AS at,
                    lag(turn.created_at) OVER (PARTITION BY conversation_id ORDER BY turn.id) AS last
                FROM agent_turn turn JOIN agent_conversation chat ON chat.id = conversation_id WHERE text = title
            )
            SELECT text FROM turns WHERE last IS NOT NULL AND (
                EXISTS (
                    SELECT 1 FROM diagnosis_finding
                    WHERE incident_id = incident AND difference != '' AND created_at BETWEEN last AND at
                )
                OR (SELECT count(*) FROM diagnosis_finding WHERE incident_id = incident AND created_at > at) = {KEPT}
            )""")
    )


def twice(site: Installation, ledger: Ledger) -> Iterator[str]:
    for proposal, count in site.world.restarts.items():
        if proposal and count > 1:
            yield f"Proposal {proposal} restarted its service {count} times."
    again = _prompted_again(site)
    for text, count in site.sql("SELECT text, count(*) FROM agent_turn WHERE text != '' GROUP BY 1"):
        if count > 1 + again[text]:
            yield f"The message {text!r} was stored {count} times."


def out_of_order(site: Installation, ledger: Ledger) -> Iterator[str]:
    for plan in _column(site, "SELECT id FROM approvals_proposal WHERE action = 'run_plan'"):
        counts = site.world.scalings.get(plan, [])
        if counts != (PLAN_COUNTS if plan in site.world.restarts else PLAN_COUNTS[: len(counts)]):
            yield f"Plan {plan} scaled to {counts}, and restarted {site.world.restarts[plan]} times."


def unsigned(site: Installation, ledger: Ledger) -> Iterator[str]:
    decisions = _decisions(site)
    for proposal in {*site.world.restarts, *site.world.scalings}:
        if proposal is None:
            yield "A restart or a scaling came while nothing was signed."
        elif (proposal, True) not in decisions:
            yield f"Proposal {proposal} ran with no signature stored."


def misreported(site: Installation, ledger: Ledger) -> Iterator[str]:
    for proposal, status in _statuses(site).items():
        if (status == "succeeded") != (proposal in site.world.restarts):
            yield f"Proposal {proposal} is {status}, after {site.world.restarts[proposal]} restarts."
    for proposal, step, action, status in site.sql(
        "SELECT proposal_id, step, action, status FROM approvals_execution"
    ):
        if (status == "succeeded") != site.world.has_run(proposal, step, action):
            yield f"Step {step} of proposal {proposal} is recorded as {status or 'not begun'}, wrongly."


def unrecorded(site: Installation, ledger: Ledger) -> Iterator[str]:
    """Both ways: each change has exactly one entry, and each such entry has its change."""
    statuses = _statuses(site)
    changes = [("proposal.created", pk) for pk in statuses]
    changes += [("proposal.approved" if yes else "proposal.rejected", pk) for pk, yes in _decisions(site)]
    changes += [
        ("incident.opened", int(number)) for (number,) in site.sql("SELECT number FROM incidents_incident")
    ]
    entries: Counter[tuple[str, int]] = Counter()
    told: dict[int | str, str] = {}  # the last status that the log gives each proposal and service
    for event, proposal, incident, service, text in site.sql(
        "SELECT event, proposal, incident, service, data FROM audit_entry ORDER BY seq"
    ):
        data = json.loads(text)
        event += f" of step {data['step']}" if event == "action.started" and "step" in data else ""
        entries[event, int(incident[4:]) if event == "incident.opened" else proposal] += 1
        if proposal and "outcome" in data and event != "action.reported_late":
            told[proposal] = data.get("settled_as") or event.partition(".")[2]
        if service and "status" in (data.get("after") or {}):
            told[service] = data["after"]["status"]
    paired = ("proposal.created", "proposal.approved", "proposal.rejected", "incident.opened")
    ran = [("action.started", pk) for pk in site.world.restarts if pk and pk not in site.world.scalings]
    for plan, counts in site.world.scalings.items():
        steps = range(1, len(counts) + site.world.restarts[plan] + 1)
        ran += [(f"action.started of step {step}", plan) for step in steps if plan]
    for event, number in {*changes, *ran, *(key for key in entries if key[0] in paired)}:
        expected = int((event, number) in changes or (event, number) in ran)
        if entries[event, number] != expected:
            yield f"{event} of {number} has {entries[event, number]} entries, not {expected}."
    for name, status in [*statuses.items(), *site.sql("SELECT name, status FROM incidents_service")]:
        if told.get(name, "pending") != status:
            yield f"{name} is {status}, and the log says {told.get(name)}."


def lost(site: Installation, ledger: Ledger) -> Iterator[str]:
    conversations = {str(id_).replace("-", "") for id_ in _column(site, "SELECT id FROM agent_conversation")}
    missing: dict[str, Set[object]] = {
        "conversation": {*ledger.conversations} - conversations,
        "message": {*ledger.messages} - _column(site, "SELECT text FROM agent_turn"),
        "alert": {*ledger.alerts} - _column(site, "SELECT name FROM incidents_alert WHERE incident_id > 0"),
        "proposal": {*ledger.proposals} - _statuses(site).keys(),
        "decision": {*ledger.decisions} - _decisions(site),
        "ending": {*ledger.endings.items()} - _statuses(site).items(),
    }
    for kind, items in missing.items():
        yield from (f"The {kind} {item} was acknowledged, and is gone." for item in items)


def broken_chain(site: Installation, ledger: Ledger) -> Iterator[str]:
    verified = site.run("audit", "verify")
    if verified.returncode:
        yield verified.stderr.strip()


def unfinished(site: Installation, ledger: Ledger) -> Iterator[str]:
    troubles = {
        "Turn {} never ended.": "SELECT id FROM agent_turn WHERE state != 'done' OR ending = ''",
        "Turn {} failed without saying why.": "SELECT id FROM agent_turn WHERE ending = 'failed' AND notice = ''",
        "Turn {} ended with neither an answer nor a proposal.": """
            SELECT id FROM agent_turn WHERE ending = 'answered' AND resumes_id IS NULL
            AND id NOT IN (SELECT turn_id FROM agent_answer)
            AND id NOT IN (SELECT turn_id FROM agent_toolcall WHERE proposal_id > 0)""",
        "Tool call {} never ended.": """
            SELECT id FROM agent_toolcall WHERE status = 'running' OR status = 'waiting'
            AND proposal_id NOT IN (SELECT id FROM approvals_proposal WHERE status = 'pending')""",
        "Conversation {} never started.": "SELECT id FROM agent_conversation WHERE starts_at IS NOT NULL",
    }
    for sentence, statement in troubles.items():
        yield from map(sentence.format, _column(site, statement))


CHECKS: dict[str, Check] = {
    "No write twice": twice,
    "No step repeated or skipped": out_of_order,
    "No write unsigned": unsigned,
    "No outcome misreported": misreported,
    "No change without its entry": unrecorded,
    "Nothing acknowledged lost": lost,
    "The chain intact": broken_chain,
    "Every conversation finished or visibly failed": unfinished,
}


def check(site: Installation, ledger: Ledger) -> dict[str, list[str]]:
    """What broke each promise."""
    return {promise: list(find(site, ledger)) for promise, find in CHECKS.items()}
