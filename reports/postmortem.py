"""A postmortem draft: the facts from the timeline, and headings for what only people can write."""

from datetime import UTC, datetime

from accounts.models import User
from core.templatetags.ui import duration
from core.text import shorten
from core.web.markdown import code_block, escape, escape_lines
from diagnosis.findings import queries as findings
from incidents.models import Incident
from incidents.response import afterwards
from incidents.runbooks import queries as runbooks
from reports import timeline as timelines
from reports.timeline import MAX_OF_A_KIND, RESOLVED, Entry, Timeline

MAX_CELL = 300


def _stamp(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M:%S}"


def _facts(incident: Incident, timeline: Timeline) -> str:
    opened, resolved = incident.opened_at, incident.resolved_at
    facts = {
        "Service": escape(incident.service_name) or "none",
        "Severity": incident.severity,
        "Status": incident.status,
        "Opened": "not known" if incident.undated else f"{_stamp(opened)} UTC",
    }
    if merged := incident.with_merged()[1:]:
        facts["Merged into it"] = "; ".join(f"{one} {escape(one.title)}" for one in merged)
    if incident.runbook:
        runbook = runbooks.find(incident.runbook)
        facts["Runbook"] = escape(f"{runbook.title} ({runbook})" if runbook else incident.runbook)
    if incident.assignee:
        facts["Assignee"] = escape(str(incident.assignee))
    if incident.acknowledged_at and not incident.undated:
        facts["Acknowledged"] = f"after {duration(incident.acknowledged_at - opened)}"
    for label, kind in (("First proposal", "proposal"), ("First decision", "decision")):
        if first := next((one for one in timeline.of_kind(kind) if one.time >= opened), None):
            facts[label] = f"after {duration(first.time - opened)}"
    ends = [one.time for one in timeline.of_kind("incident") if one.title == RESOLVED]
    if earlier := [f"{_stamp(time)} UTC" for time in ends if time != resolved]:
        facts["Resolved, and later reopened"] = ", ".join(earlier)
    if resolved:
        after = "" if incident.undated else f", after {duration(resolved - opened)}"
        facts["Resolved"] = f"{_stamp(resolved)} UTC{after}"
    return "\n".join(f"- **{label}:** {value}" for label, value in facts.items())


def _line(entry: Entry, text: str) -> str:
    who = f" ({escape(entry.actor)})" if entry.actor else ""
    return f"{escape(entry.title)}{who}" + (f": {text}" if text and entry.kind != "finding" else "")


def _listed(entries: list[Entry], otherwise: str) -> str:
    items = (f"- {_stamp(one.time)} {_line(one, escape_lines(one.text, '  '))}" for one in entries)
    return "\n".join(items) or otherwise


def _follow_ups(user: User, incident: Incident) -> str:
    items = (
        f"- [{'x' if one.done_at else ' '}] {escape_lines(one.text, '  ')} ({escape(str(one.owner or 'no owner'))})"
        for one in afterwards.follow_ups(user, incident)[:MAX_OF_A_KIND]
    )
    return "\n".join(items) or "- [ ] *An action, its owner and a date.*"


def _cause(incident: Incident) -> list[str]:
    if recorded := findings.recorded_cause(incident):
        return [f"**Recorded by {escape(str(recorded.author))}:** {escape_lines(str(recorded))}"]
    finding = findings.current(incident)
    return [f"**Found by Seconder, not confirmed by a person:** {escape(str(finding))}"] if finding else []


def _findings(timeline: Timeline) -> list[str]:
    """The first and the last. As code, since a model's Markdown could make another viewer fetch an image."""
    found = timeline.of_kind("finding")
    return [
        block
        for one in found[:1] + found[1:][-1:]
        for block in (
            f"From {escape(one.actor)} at {_stamp(one.time)}, not confirmed by a person:",
            code_block(one.text),
            *(f"**Warning:** {escape(warning)}" for warning in one.warnings),
        )
    ]


def _table(timeline: Timeline) -> str:
    rows = [
        f"| {_stamp(one.time)} | {one.kind} | {_line(one, escape(shorten(one.text, MAX_CELL)))} |"
        for one in timeline.entries
    ]
    if timeline.truncated:
        rows += ["", f"Only the newest {MAX_OF_A_KIND} entries of each kind are listed."]
    return "\n".join(["| Time (UTC) | Kind | What happened |", "|---|---|---|", *rows])


def draft(user: User, incident: Incident) -> str:
    timeline = timelines.timeline(user, incident)
    response = timeline.of_kind("proposal", "decision", "outcome")
    blocks = [
        f"# Postmortem: {incident.id} {escape(incident.title)}",
        "*A draft made from Seconder's records. The parts in italics are yours to write.*",
        _facts(incident, timeline),
        "## Summary",
        escape_lines(incident.summary) or "*What happened, in two sentences.*",
        "## Impact",
        "*Who was affected, how badly, and for how long.*",
        "## Cause",
        *_cause(incident),
        "*What caused it, and what allowed that.*",
        *_findings(timeline),
        "## Changes around that time",
        _listed(timeline.of_kind("change"), "None was reported."),
        "## Response",
        _listed(response, "Nothing was proposed through Seconder."),
        "## Status updates",
        _listed(timeline.of_kind("update"), "None was sent."),
        "## Notes",
        _listed(timeline.of_kind("note"), "None was written."),
        "## Timeline",
        _table(timeline),
        "## Lessons",
        "*What went well, what did not, and where you were lucky.*",
        "## Follow-up",
        _follow_ups(user, incident),
    ]
    return "\n\n".join(blocks) + "\n"


def current(user: User, incident: Incident) -> str:
    """The one that people saved, or else a draft."""
    kept = afterwards.kept_postmortem(incident)
    return f"{kept.text}\n" if kept else draft(user, incident)
