"""Collects what is known about each service that may be involved. Nothing here judges it."""

import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any, TypeVar

from django.db.models import Max
from django.utils import timezone

from accounts.models import User
from core.errors import Refusal, listing
from diagnosis import sampling, symptoms, vocabulary
from diagnosis.mentions import Names, Speaker
from diagnosis.window import BASELINE, LEAD, Window, day_and_clock
from incidents import health, queries
from incidents.changes.models import Change
from incidents.changes.queries import changes
from incidents.models import FAILING, Incident, Service
from integrations import prometheus
from integrations.errors import IntegrationError
from integrations.series import Shift

MAX_SERVICES = 40
AT_ONCE = 8
MAX_METRICS = 6
MAX_PAST = 50
UNWELL = (Service.Status.DOWN, FAILING, Service.Status.DEGRADED)

T = TypeVar("T")
# Raises a Refusal if this tool, called with these arguments, would be refused.
Permit = Callable[[str, dict[str, Any]], None]


@dataclass
class Suspect:
    service: Service
    speaker: Speaker
    depends_on: list[str]
    status: str = Service.Status.UNKNOWN  # its condition
    detail: str = ""
    probed: bool = False
    sample: sampling.Sample | None = None
    log: symptoms.Reading = field(default_factory=symptoms.Reading)
    shifts: list[tuple[str, Shift]] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    alongside: list[Incident] = field(default_factory=list)
    past: list[Incident] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    failed: bool = False  # a source that it has could not be read, or not to the end

    @property
    def name(self) -> str:
        return self.service.name


@dataclass
class Case:
    incident: Incident | None
    origin: str  # the service on which the trouble was noticed, if any
    window: Window
    text: str  # what the incident says
    named: list[str]  # the services that it names
    suspects: dict[str, Suspect] = field(default_factory=dict)
    gaps: list[str] = field(default_factory=list)
    logs_miss_window: bool = False  # no log covers the incident's time


def reachable(start: Iterable[str], edges: dict[str, list[str]]) -> list[str]:
    """Nearest first, beginning with the start."""
    found = list(dict.fromkeys(start))
    seen = set(found)
    for name in found:
        fresh = [other for other in edges[name] if other not in seen]
        seen.update(fresh)
        found += fresh
    return found


class Gatherer:
    def __init__(self, viewer: User, permit: Permit, seconds: float) -> None:
        self.viewer, self.permit = viewer, permit
        self.deadline, self.log_seconds = time.monotonic() + seconds, seconds / 2
        self.now = timezone.now()
        self.services = {service.name: service for service in queries.services_with_neighbours(viewer)}
        self.calls = {name: [o.name for o in each.depends_on.all()] for name, each in self.services.items()}
        self.callers = {name: [o.name for o in each.dependents.all()] for name, each in self.services.items()}
        self.names = Names(self.services)

    def gather(self, incident: Incident | None, origin: str) -> Case:
        opened, resolved = (incident.opened_at, incident.resolved_at) if incident else (self.now, None)
        text = f"{incident.title}\n{incident.summary}" if incident else ""
        named = [name for name, _, in_full in self.names.find(text) if in_full and name != origin]
        window = Window.around(opened, resolved, self.now)
        over = queries.incidents(self.viewer).filter(service__name=origin, resolved_at__lt=opened)
        window = replace(window, settled=over.aggregate(last=Max("resolved_at"))["last"])
        case = Case(incident, origin, window, text, named)
        waiting = self._likeliest_first(case)
        while waiting and len(case.suspects) < MAX_SERVICES and time.monotonic() < self.deadline:
            batch = [self._suspect(name) for name in waiting[:AT_ONCE]]
            self._read_sources(case, batch)
            _interpret(batch, case.window)
            case.suspects |= {suspect.name: suspect for suspect in batch}
            shown = [symptom for each in batch for symptom in each.log.symptoms]
            blamed = [name for symptom in shown for name in (*symptom.blames, *sorted(symptom.accuses))]
            waiting = [name for name in dict.fromkeys([*blamed, *waiting]) if name not in case.suspects]
        if waiting:
            case.gaps.append(f"There was no room or time to look at these services: {listing(waiting)}.")
        self._settle_times(case)
        for suspect in case.suspects.values():
            self._add_records(case, suspect)
        return case

    def _likeliest_first(self, case: Case) -> list[str]:
        start = [case.origin, *case.named] if case.origin else case.named
        unwell = [name for name, service in self.services.items() if service.condition in UNWELL]
        below = reachable(start, self.calls)
        return list(dict.fromkeys([*below, *unwell, *reachable(below, self.callers), *self.services]))

    def _suspect(self, name: str) -> Suspect:
        calls, callers = (frozenset(reachable([name], edges)[1:]) for edges in (self.calls, self.callers))
        return Suspect(self.services[name], Speaker(name, calls, callers, self.names), self.calls[name])

    def _allowed(self, suspect: Suspect, what: str, *tools: str, key: str = "service") -> bool:
        """What the operator keeps from a person through one tool is not handed over through this one."""
        try:
            for tool in tools:
                self.permit(tool, {key: suspect.name})
        except Refusal as refusal:
            suspect.gaps.append(f"The {what} of {suspect.name} could not be read: {refusal.detail}")
            suspect.failed = True
            return False
        return True

    def _read_sources(self, case: Case, batch: list[Suspect]) -> None:
        """Asks every outside source at once. One that hangs is not waited for."""
        pool, window = ThreadPoolExecutor(3 * AT_ONCE), case.window
        seconds = round(min(self.log_seconds, 0.8 * (self.deadline - time.monotonic())), 1)
        present = not case.incident or case.incident.is_open  # today's health says nothing of the past
        probes, samples, metrics = [], [], []
        for suspect in batch:
            service, settings = suspect.service, suspect.service.settings
            if present and self._allowed(suspect, "status", "get_service_status", key="name"):
                suspect.status, suspect.detail = service.condition, service.status_detail
                if service.status != Service.Status.RESTARTING:
                    probes.append((suspect, pool.submit(health.ask, service)))
            if settings.logs and self._allowed(
                suspect, "log", "search_service_logs", "summarize_service_logs"
            ):
                samples.append((suspect, pool.submit(sampling.take, settings.logs, window, seconds)))
            if settings.metrics and self._allowed(suspect, "metrics", "query_metrics"):
                metrics.append((suspect, pool.submit(_shifts, settings.metrics, window)))
        asked: list[tuple[Suspect, Future[Any]]] = [*probes, *samples, *metrics]
        wait([future for _, future in asked], timeout=max(seconds + 1, 0))
        pool.shutdown(wait=False, cancel_futures=True)
        for suspect, probe in probes:
            if found := _outcome(suspect, "health", probe):
                suspect.status = suspect.service.condition_with(found.status)
                suspect.detail, suspect.probed = found.detail, True
        for suspect, sample in samples:
            suspect.sample = _outcome(suspect, "log", sample)
        for suspect, shifts in metrics:
            suspect.shifts, problems = _outcome(suspect, "metrics", shifts) or ([], [])
            suspect.gaps += [f"Metrics of {suspect.name}: {problem}" for problem in problems]

    def _settle_times(self, case: Case) -> None:
        """Only with every log in hand is it known whether one fell silent, or all of them just end there."""
        samples = {name: each.sample for name, each in case.suspects.items() if each.sample}
        times = {name: symptoms.times_of(sample) for name, sample in samples.items()}
        window, ends = case.window, [each[-1] for each in times.values() if each]
        if ends and not any(symptoms.overlaps(each, window) for each in times.values()):
            end = min(ends, key=lambda end: abs(end - window.noticed))
            end = max(other for other in ends if other <= end + LEAD)
            window, case.logs_miss_window = Window(end - symptoms.RECENT / 2, end), True
            case.gaps.append(
                f"No log covers the time in question, so the lines up to {day_and_clock(end)} were used. "
                "They may be about something else."
            )
            _interpret(case.suspects.values(), window)
        horizon = max((end for end in ends if end <= window.until), default=None)
        for name, sample in samples.items():
            suspect, own = case.suspects[name], times[name]
            suspect.failed |= sample.cut_short
            suspect.log.pause = symptoms.usual_pause(own)
            suspect.log.silent_for = _silence(suspect, own, horizon, case)
            suspect.gaps += [f"The log of {name}: {note}" for note in sample.notes]
            if not sample.records:
                suspect.gaps.append(f"The log of {name} gave no lines.")
            elif not own:
                suspect.gaps.append(
                    f"The log of {name} has no times, so only the order of its lines was used."
                )
            elif not symptoms.overlaps(own, window):
                edge = f"ends at {day_and_clock(own[-1])}" if own[-1] < window.since else "begins later"
                suspect.gaps.append(f"The log of {name} does not cover the time in question: it {edge}.")

    def _add_records(self, case: Case, suspect: Suspect) -> None:
        window = case.window
        if self._allowed(suspect, "changes", "list_changes"):
            made = changes(self.viewer).filter(service=suspect.service)
            suspect.changes = list(
                made.filter(time__range=(window.noticed - BASELINE, window.until))[:MAX_PAST]
            )
        if self._allowed(suspect, "incidents", "list_incidents"):
            rows = queries.incidents(self.viewer).filter(service=suspect.service, opened_at__lte=window.until)
            rows = rows.exclude(pk=case.incident.pk if case.incident else 0).order_by("-opened_at")
            for other in rows[:MAX_PAST]:
                ended = other.resolved_at or (None if other.is_open else other.opened_at)
                if ended and ended <= window.noticed:
                    suspect.past.append(other)
                elif other.opened_at >= window.noticed - timedelta(hours=6):
                    suspect.alongside.append(other)


def _silence(
    suspect: Suspect, times: list[datetime], horizon: datetime | None, case: Case
) -> timedelta | None:
    """When the entry service dies, all logs stop together. A failed health check then confirms the silence."""
    shortest = symptoms.SHORTEST_SILENCE
    if suspect.probed and suspect.status == Service.Status.DOWN and not case.logs_miss_window:
        if vocabulary.not_running(suspect.detail):
            horizon, shortest = case.window.until, symptoms.SHORT_PAUSE
        elif vocabulary.not_answering(suspect.detail):
            horizon = case.window.until
    return symptoms.silence(times, suspect.log.pause, horizon, shortest)


def _interpret(suspects: Iterable[Suspect], window: Window) -> None:
    for suspect in suspects:
        if suspect.sample:
            suspect.log = symptoms.interpret(suspect.sample, suspect.speaker, window)


def _outcome(suspect: Suspect, what: str, future: Future[T]) -> T | None:
    try:
        if future.done() and not future.cancelled():
            return future.result()
        problem = "It did not answer in time."
    except IntegrationError as error:
        problem = str(error)
    suspect.gaps.append(f"The {what} of {suspect.name} could not be read: {problem}")
    suspect.failed = True
    return None


def _shifts(named: dict[str, str], window: Window) -> tuple[list[tuple[str, Shift]], list[str]]:
    shifts, problems = [], []
    for name, query in list(named.items())[:MAX_METRICS]:
        try:
            found = prometheus.query_range(query, since=window.since, until=window.until)
        except IntegrationError as error:
            if error.retryable:
                raise
            problems.append(str(error))
            continue
        problems += [f"{name}: {warning}" for warning in found.warnings]
        moved = (series.summary.shift for series in found.series if series.summary)
        if shift := next(filter(None, moved), None):
            shifts.append((name, shift))
    return shifts, list(dict.fromkeys(problems))
