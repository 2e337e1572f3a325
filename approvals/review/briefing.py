"""What an approver should know beside the evidence's snapshot. It is read now, from records, as they may see it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from django.conf import settings
from django.db.models import Q
from markdown_it import MarkdownIt

from accounts.models import User
from approvals import operations, queries
from approvals.models import RAN, REPEATABLE, Effect, Execution, Proposal, Status, Step
from approvals.operations.base import Known, LocalOperation
from audit.models import Entry
from core.errors import Refusal
from core.text import shorten
from incidents import queries as catalog
from incidents.alerts.models import Alert
from incidents.changes.queries import changes
from incidents.models import Incident, Runbook, Service
from incidents.runbooks import queries as runbooks
from masking import mask_secrets

MAX_RUNS = 5
REPEATS_WITHIN = timedelta(days=7)
MAX_STEPS = 5
MAX_STEP_LENGTH = 1500
MAX_NEWS = 5  # of each kind
MAX_NEWS_LENGTH = 200
LONGEST_RUN = timedelta(hours=3)

Verdict = Literal["helped", "did_not_help", "not_known"]


def verdict(status: str, effect: str) -> Verdict:
    """A run that merely succeeded is not counted either way."""
    if effect == Effect.HELPED:
        return "helped"
    return (
        "did_not_help"
        if status == Status.FAILED or effect in (Effect.NO_CHANGE, Effect.WORSE)
        else "not_known"
    )


@dataclass(frozen=True)
class TrackRecord:
    """How the same action on the same service went the last times that it ran."""

    runs: list[Proposal]  # the newest first

    def _count(self, wanted: Verdict) -> int:
        return sum(verdict(run.status, run.effect) == wanted for run in self.runs)

    @property
    def helped(self) -> int:
        return self._count("helped")

    def __str__(self) -> str:
        worse = ", ".join(f"#{run.pk}" for run in self.runs if run.effect == Effect.WORSE)
        return self._in_words() + (f" Things got worse after {worse}." if worse else "")

    def _in_words(self) -> str:
        times = len(self.runs)
        unsure = self._count("not_known")
        if not times:
            return "Never run through Seconder."
        if times == 1 and unsure:
            return "Ran once; whether it helped is not known."
        if times == 1:
            return f"{'Helped' if self.helped else 'Did not help'} the one time it ran."
        if unsure == times:
            return f"Whether it helped the last {times} times is not known."
        rest = f"; not known for {unsure}" if unsure else ""
        return f"Helped {self.helped} of the last {times} times{rest}."


@dataclass(frozen=True)
class News:
    time: datetime
    text: str


@dataclass(frozen=True)
class Briefing:
    dependents: list[Service]
    news: list[News]
    # None for a plan, whose steps have their own, and for a change within Seconder.
    record: TrackRecord | None
    runbook: Runbook | None
    steps: list[str]  # Markdown
    warnings: list[str]  # phrases in the evidence that look like instructions to a model
    how_now: str  # for a stale proposal, what would run in its place, if that differs
    successor: Proposal | None  # for a stale or expired one, the latest that asks the same
    predecessor: Proposal | None  # the same request before it, if that went stale or expired


def track_record(user: User, step: Step) -> TrackRecord:
    ran = Execution.objects.filter(service=step.service, action=step.action, status__in=RAN)
    runs = queries.proposals(user).filter(pk__in=ran.values("proposal"))
    return TrackRecord(list(runs.defer("evidence")[:MAX_RUNS]))


def brief(user: User, proposal: Proposal) -> Briefing:
    runbook = runbooks.find(proposal.attached("get_runbook").get("runbook", {}).get("slug", ""))
    same = queries.proposals(user).filter(request_key=proposal.request_key).defer("evidence")
    previous = same.filter(pk__lt=proposal.pk, ended_at__gt=proposal.created_at - REPEATS_WITHIN).first()
    is_local = isinstance(operations.registry.get(proposal.action), LocalOperation)
    return Briefing(
        dependents=dependents(user, proposal.service) if proposal.service else [],
        news=_news_since(user, proposal, proposal.service) if proposal.service else [],
        record=None if is_local or proposal.is_plan else track_record(user, proposal.steps[0]),
        runbook=runbook,
        steps=list(
            dict.fromkeys(text for step in proposal.steps for text in steps_about(step.action, runbook.body))
        )
        if runbook
        else [],
        warnings=list(dict.fromkeys(phrase for item in proposal.evidence for phrase in item["warnings"])),
        how_now=_how_now(user, proposal) if proposal.status == Status.STALE else "",
        successor=same.filter(pk__gt=proposal.pk).first() if proposal.status in REPEATABLE else None,
        predecessor=previous if previous and previous.status in REPEATABLE else None,
    )


def health_has_changed(proposal: Proposal) -> bool:
    """Whether its service's status is another than the one in its evidence."""
    then = proposal.attached("get_service_status").get("service", {}).get("status")
    return Service.objects.filter(pk=proposal.service_id or 0).exclude(status=then).exists()


def _how_now(user: User, proposal: Proposal) -> str:
    try:
        operation = operations.named(proposal.action)
        args = operation.parse(proposal.arguments)
        how = mask_secrets(operation.plan(user, args, Known(operation.look(user, args))).how)
    except Refusal:  # it can no longer be proposed at all
        return ""
    return "" if how == proposal.how else how


def dependents(user: User, service: Service) -> list[Service]:
    """All that need it, however indirectly; the nearest first."""
    found, layer = [service], [service]
    while layer:
        layer = list(
            catalog.services(user)
            .filter(depends_on__in=layer)
            .exclude(pk__in=[one.pk for one in found])
            .distinct()
        )
        found += layer
    return found[1:]


def steps_about(action: str, body: str) -> list[str]:
    """The runbook's list items and paragraphs that mention the action's verb, for it or against it."""
    stem = re.escape(action.split("_")[0].removesuffix("e")).replace(
        "rollback", r"roll\w*(?:[ -]\w+)?[ -]?back"
    )
    verb = re.compile(rf"\b{stem}", re.IGNORECASE)
    lines = body.split("\n")
    blocks = (
        "\n".join(lines[slice(*token.map)]).strip()
        for token in MarkdownIt("commonmark").disable("inline").parse(body)
        if token.map
        and (token.type, token.level)
        in {("list_item_open", 1), ("paragraph_open", 0), ("fence", 0), ("blockquote_open", 0)}
    )
    return [shorten(block, MAX_STEP_LENGTH) for block in blocks if verb.search(block)][:MAX_STEPS]


def _news_since(user: User, proposal: Proposal, service: Service) -> list[News]:
    """What has happened to the service, or to one that it depends on, since the proposal. The newest first."""
    since = proposal.created_at
    near = [service, *catalog.services(user).filter(dependents=service)]
    found = [*_health(near, since), *_runs(user, near, since), *_alerts(near, since)]
    for change in changes(user).filter(service__in=near, time__gt=since, proposal=None)[:MAX_NEWS]:
        found.append(News(change.time, f"{change} {change.version} {change.summary}".strip()))
    for incident in catalog.incidents(user).filter(service__in=near, opened_at__gt=since)[:MAX_NEWS]:
        found.append(News(incident.opened_at, f"{incident} was opened: {incident.title}"))
    found.sort(key=lambda item: item.time, reverse=True)
    return [News(item.time, shorten(item.text, MAX_NEWS_LENGTH)) for item in found]


def _health(services: list[Service], since: datetime) -> Iterator[News]:
    """From the audit log, since a service's row forgets that it went down and came back."""
    names = [service.name for service in services if service.status_since > since]
    entries = Entry.objects.filter(event="service.status_changed", service__in=names, time__gt=since)
    for entry in entries.order_by("-seq")[:MAX_NEWS]:
        before, after = entry.data["before"]["status"], entry.data["after"]["status"]
        yield News(entry.time, f"{entry.service} went from {before} to {after}")


def _runs(user: User, services: list[Service], since: datetime) -> Iterator[News]:
    """Seconder's own, the proposal's included. A team's tool is filed under one of the services that it names."""
    earliest = since - timedelta(seconds=settings.PROPOSAL_TTL_S) - LONGEST_RUN
    runs = queries.proposals(user).filter(
        Q(service__in=services) | Q(service_ids__has_any_keys=[service.name for service in services]),
        Q(status=Status.RUNNING) | Q(status__in=RAN, ended_at__gt=since),
        created_at__gt=earliest,  # lets an index bound the search
    )
    for run in runs.defer("evidence")[:MAX_NEWS]:
        time = run.ended_at or run.execution.due_at
        yield News(time, f"Seconder ran {run}: {run.status}")


def _alerts(services: list[Service], since: datetime) -> Iterator[News]:
    """Those that joined an older incident. A new incident is news by itself."""
    older = Incident.objects.filter(service__in=services, opened_at__lte=since, resolved_at=None)
    for alert in Alert.objects.filter(incident__in=older, started_at__gt=since).order_by("-id")[:MAX_NEWS]:
        yield News(alert.started_at, f"The alert {alert.name} began firing")
