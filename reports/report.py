"""How long approvals and incidents took, and which actions helped, as one person may see them.

It takes six queries, each of which stops after MAX_ROWS.
"""

import math
import statistics
from bisect import bisect_right
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import Exists, F, OuterRef, Q, Subquery
from django.utils import timezone

from accounts.models import User
from approvals import queries
from approvals.models import RAN, Decision, Execution, Status
from approvals.review.briefing import Verdict, verdict
from diagnosis.findings import queries as findings
from incidents import queries as catalog
from incidents.alerts.models import FLAPPING_FIRINGS, Alert
from incidents.models import Incident

MAX_ROWS = 5000
MAX_ACTIONS = 20
MAX_NOISY = 10
ENOUGH_FOR_MEDIAN = 5
ENOUGH_FOR_P90 = 20
# Where one bar of a chart ends and the next begins.
APPROVAL_STEPS = [timedelta(minutes=minutes) for minutes in (1, 5, 15, 30)]
RESOLUTION_STEPS = [timedelta(hours=hours) for hours in (0.25, 1, 4, 24)]


class Bar(NamedTuple):
    start: timedelta | None
    end: timedelta | None
    number: int


@dataclass(frozen=True)
class Durations:
    """The median and p90 are None when there are too few times to support them."""

    times: list[timedelta]  # the shortest first
    steps: list[timedelta]

    @property
    def median(self) -> timedelta | None:
        if len(self.times) < ENOUGH_FOR_MEDIAN:
            return None
        return timedelta(seconds=statistics.median(time.total_seconds() for time in self.times))

    @property
    def p90(self) -> timedelta | None:
        """By nearest rank, so it is a time that something really took."""
        return self.times[math.ceil(len(self.times) * 0.9) - 1] if len(self.times) >= ENOUGH_FOR_P90 else None

    @property
    def bars(self) -> list[Bar]:
        numbers = Counter(bisect_right(self.steps, time) for time in self.times)
        spans = zip([None, *self.steps], [*self.steps, None], strict=True)
        return [Bar(start, end, numbers[place]) for place, (start, end) in enumerate(spans)]


@dataclass(frozen=True)
class Runs:
    action: str
    service: str
    verdicts: Counter[Verdict]

    @property
    def total(self) -> int:
        return self.verdicts.total()


class Noise(NamedTuple):
    name: str
    service: str
    firings: int
    incidents: int
    flapped: bool


class Cause(NamedTuple):
    service: str | None
    incidents: int
    judged: int  # of those, how many had a finding
    right: int


@dataclass(frozen=True)
class Report:
    since: datetime
    to_approve: Durations
    not_timed: dict[str, int]  # the other proposals, by what became of them
    to_acknowledge: Durations
    noisiest: list[Noise]
    to_resolve: Durations
    by_severity: dict[str, Durations]
    still_open: int  # at most MAX_ROWS + 1
    actions: list[Runs]  # the most often run first
    actions_left_out: int
    causes: list[Cause]  # as people recorded them, the most frequent first
    cut: dict[str, datetime]  # what there were too many of, and the oldest that counts


class _ProposalRow(NamedTuple):
    created_at: datetime
    action: str
    service: str | None
    status: str
    effect: str
    first_step: str | None  # its status: None without an execution, and blank if that never began
    signed_at: datetime | None
    without_second_person: bool

    @property
    def was_approved(self) -> bool:
        """A change within Seconder has no execution, and succeeds with its last signature."""
        return self.first_step is not None or self.status == Status.SUCCEEDED


def _proposals(user: User, since: datetime) -> list[_ProposalRow]:
    signatures = Decision.objects.filter(proposal=OuterRef("pk"), approved=True)
    rows = (
        queries.proposals(user)
        .filter(created_at__gte=since)
        .order_by("-created_at")
        .values_list(
            *("created_at", "action", "service__name", "status", "effect"),
            Subquery(Execution.objects.filter(proposal=OuterRef("pk"), step=1).values("status")),
            Subquery(signatures.order_by("-created_at").values("created_at")[:1]),
            Exists(signatures.filter(Q(break_glass=True) | Q(self_approval=True))),
        )
    )
    return list(map(_ProposalRow._make, rows[: MAX_ROWS + 1]))


def _approvals(proposals: list[_ProposalRow]) -> tuple[Durations, dict[str, int]]:
    times, others = [], Counter[str]()
    for one in proposals:
        if not (one.was_approved and one.signed_at):
            others[one.status] += 1
        elif one.without_second_person:
            others["break-glass or self-approved"] += 1
        else:
            times.append(one.signed_at - one.created_at)
    return Durations(sorted(times), APPROVAL_STEPS), dict(others.most_common())


def _actions(proposals: list[_ProposalRow]) -> list[Runs]:
    verdicts = defaultdict[tuple[str, str], Counter[Verdict]](Counter)
    for one in proposals:
        if one.first_step and one.status in RAN:
            verdicts[one.action, one.service or ""][verdict(one.status, one.effect)] += 1
    runs = (Runs(*key, found) for key, found in sorted(verdicts.items()))
    return sorted(runs, key=lambda one: -one.total)


def _noisiest(firings: list[Any]) -> list[Noise]:
    same = defaultdict[tuple[str, str], list[tuple[int, int]]](list)
    for _, name, service, incident, streak in firings:
        same[name, service or ""].append((incident, streak))
    found = (
        Noise(*key, len(rows), len(dict(rows)), max(streak for _, streak in rows) >= FLAPPING_FIRINGS)
        for key, rows in sorted(same.items())
    )
    return sorted(found, key=lambda one: -one.firings)[:MAX_NOISY]


def _causes(recorded: list[Any]) -> list[Cause]:
    marks = defaultdict[str | None, list[bool | None]](list)
    for _, service, right in recorded:
        marks[service].append(right)
    found = (
        Cause(service, len(its), len(its) - its.count(None), its.count(True))
        for service, its in marks.items()
    )
    return sorted(found, key=lambda one: -one.incidents)[:MAX_ACTIONS]


def build(user: User, days: int) -> Report:
    since = timezone.now() - timedelta(days=days)
    proposals = _proposals(user, since)
    # Equal times come from a file that gives only days, and say nothing of how long it took.
    dated = catalog.incidents(user).filter(undated=False, merged_into=None)
    timed = dated.filter(resolved_at__gt=F("opened_at"))
    resolved = timed.filter(resolved_at__gte=since).order_by("-resolved_at")
    incidents = list(resolved.values_list("resolved_at", "opened_at", "severity")[: MAX_ROWS + 1])
    taken = dated.filter(acknowledged_at__gte=since).order_by("-acknowledged_at")
    acknowledgements = list(taken.values_list("acknowledged_at", "opened_at")[: MAX_ROWS + 1])
    alerts = Alert.objects.filter(catalog.visible_to(user, "incident__service__"), incident__isnull=False)
    latest = alerts.order_by("-id").values_list(
        "started_at", "name", "incident__service__name", "incident", "streak"
    )
    firings = [row for row in latest[: MAX_ROWS + 1] if row[0] >= since]
    causes = findings.recorded_causes(user).filter(created_at__gte=since).order_by("-created_at")
    recorded = list(causes.values_list("created_at", "service__name", "found_right")[: MAX_ROWS + 1])
    read: dict[str, list[Any]] = {
        "proposals": proposals,
        "incidents": incidents,
        "acknowledgements": acknowledgements,
        "alerts": firings,
        "causes": recorded,
    }
    cut = {}
    for name, rows in read.items():
        if len(rows) > MAX_ROWS:
            rows.pop()
            cut[name] = rows[-1][0]

    def to_resolve(*severities: str) -> Durations:
        times = (end - start for end, start, severity in incidents if end and severity in severities)
        return Durations(sorted(times), RESOLUTION_STEPS)

    actions = _actions(proposals)
    return Report(
        since,
        *_approvals(proposals),
        to_acknowledge=Durations(
            sorted(max(at - opened, timedelta()) for at, opened in acknowledgements if at), APPROVAL_STEPS
        ),
        noisiest=_noisiest(firings),
        to_resolve=to_resolve(*Incident.Severity.values),
        by_severity={severity: to_resolve(severity) for severity in Incident.Severity.values},
        still_open=catalog.ongoing(user).order_by()[: MAX_ROWS + 1].count(),
        actions=actions[:MAX_ACTIONS],
        actions_left_out=len(actions[MAX_ACTIONS:]),
        causes=_causes(recorded),
        cut=cut,
    )
