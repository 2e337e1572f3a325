"""Reads every service's metrics and records, then logs and health checks where the evidence leads."""

import time
from collections.abc import Callable, Collection, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar
from urllib.parse import urlsplit

from django.utils import timezone

from accounts.models import User
from core.errors import Refusal, listing
from diagnosis.gathering import clusters, leads, metrics, records, sampling
from diagnosis.snapshot import Seen, Snapshot, reachable
from diagnosis.window import Window
from incidents import health, queries
from incidents.models import Incident, Service
from incidents.service_settings import ServiceSettings
from integrations import datastores
from integrations.errors import IntegrationError
from integrations.kubernetes.config import Workload
from integrations.kubernetes.standing import Standing

AT_ONCE = 8
METRIC_REQUESTS = 4  # at once
MAX_METRICS = 12  # of one service
# Services that no evidence leads to are read for this share of the time; past so many lines, only if in doubt.
SPARE = 0.25
SPARE_LINES = 10_000

T = TypeVar("T")
# Raises a Refusal if this tool, called with these arguments, would be refused.
Permit = Callable[[str, dict[str, Any]], None]


class Gatherer:
    def __init__(
        self, viewer: User, permit: Permit, seconds: float, only: Collection[str] | None = None
    ) -> None:
        self.viewer, self.permit, self.seconds = viewer, permit, seconds
        self.began = time.monotonic()
        services = queries.services_with_neighbours(viewer)
        self.services = {
            each.name: each for each in (services if only is None else services.filter(name__in=only))
        }
        self.settings = {name: service.settings for name, service in self.services.items()}
        self.unsurveyed = clusters.namespaces(self.settings)

    @property
    def left(self) -> float:
        return self.began + self.seconds - time.monotonic()

    def gather(self, incident: Incident | None, origin: str) -> Snapshot:
        now = timezone.now()
        opened, cured = (incident.opened_at, records.cured_at(incident)) if incident else (now, None)
        settled = records.last_cure(self.viewer, opened)
        snapshot = Snapshot(
            window=replace(Window.around(opened, cured, now), settled=settled),
            origin=origin,
            incident=incident.id if incident else None,
            text=f"{incident.title}\n{incident.summary}" if incident else "",
            over=bool(incident and (cured or not incident.is_open)),
            firing=bool(incident and incident.alert_state == Incident.AlertState.FIRING),
            recorded=records.recorded_cause(incident) if incident else None,
            services={
                name: _described(each, self.settings[name], self.services)
                for name, each in self.services.items()
            },
        )
        self._read_records(snapshot, incident)
        self._read_metrics(snapshot)
        self._follow_evidence(snapshot)
        return snapshot

    def _allowed(self, seen: Seen, what: str, *tools: str, key: str = "service") -> bool:
        """What the operator keeps from a person through one tool is not handed over through this one."""
        try:
            for tool in tools:
                self.permit(tool, {key: seen.name})
        except Refusal as refusal:
            _failed(seen, what, refusal.detail)
            return False
        return True

    def _read_records(self, snapshot: Snapshot, incident: Incident | None) -> None:
        def allowed(what: str, tool: str, key: str = "service") -> dict[str, Seen]:
            return {
                n: each for n, each in snapshot.services.items() if self._allowed(each, what, tool, key=key)
            }

        records.add_changes(self.viewer, allowed("changes", "list_changes"), snapshot.window)
        records.add_incidents(self.viewer, allowed("incidents", "list_incidents"), snapshot.window, incident)
        if snapshot.over:
            return  # today's health says nothing of the past
        for name, seen in allowed("status", "get_service_status", "name").items():
            service = self.services[name]
            seen.status, seen.detail = service.condition, service.status_detail
            seen.down_since = service.status_since if service.status == Service.Status.DOWN else None

    def _read_metrics(self, snapshot: Snapshot) -> None:
        asked = [
            metrics.Query(name, metric, query, getattr(self.settings[name].metrics[metric], "kind", None))
            for name, seen in snapshot.services.items()
            if self.settings[name].metrics and self._allowed(seen, "metrics", "query_metrics")
            for metric, query in list(self.settings[name].queries.items())[:MAX_METRICS]
        ]
        batches = [asked[start : start + metrics.BATCH] for start in range(0, len(asked), metrics.BATCH)]
        pool = ThreadPoolExecutor(METRIC_REQUESTS)
        futures = [pool.submit(metrics.read, batch, snapshot.window) for batch in batches]
        _wait_for(pool, futures, self.seconds / 2)
        for batch, future in zip(batches, futures, strict=True):
            whose = [snapshot.services[name] for name in dict.fromkeys(query.service for query in batch)]
            for query, reading in zip(batch, _outcome(whose, "metrics", future) or [], strict=False):
                seen = snapshot.services[query.service]
                seen.series += reading.series(query)
                seen.gaps += [f"Metrics of {seen.name}: {query.name}: {each}" for each in reading.problems]

    def _follow_evidence(self, snapshot: Snapshot) -> None:
        start = [name for name in (snapshot.origin, *snapshot.named) if name in self.services]
        below = reachable(start, snapshot.calls)
        others = [*below, *reachable(below, snapshot.callers), *self.services]
        likely = [*start, *leads.from_records(snapshot)]
        spare_until = self.left - SPARE * self.seconds

        def read_while(worth_it: Callable[[], bool]) -> None:
            while self.left > 0:
                waiting = dict.fromkeys([*likely, *(others if worth_it() else [])])
                if not (
                    batch := [name for name in waiting if not snapshot.services[name].examined][:AT_ONCE]
                ):
                    return
                self._read_sources(snapshot, [snapshot.services[name] for name in batch])
                likely[:0] = leads.from_sources(snapshot, batch)
                likely.extend(name for name in leads.from_clusters(snapshot) if name not in likely)

        def lines() -> int:
            return sum(len(each.log.records) for each in snapshot.services.values() if each.log)

        read_while(lambda: self.left > spare_until and lines() < SPARE_LINES)
        if not all(each.examined for each in snapshot.services.values()) and not leads.settled(snapshot):
            read_while(lambda: self.left > spare_until)
        unread = [
            name
            for name, seen in snapshot.services.items()
            if name in self.unsurveyed
            or (not seen.examined and {"logs", "health", "postgres", "redis"} & set(seen.sources))
        ]
        if unread:
            why = "Nothing pointed at" if self.left > 0 else "There was no time for"
            snapshot.gaps.append(f"{why} these services, so their logs were not read: {listing(unread)}.")

    def _read_sources(self, snapshot: Snapshot, batch: list[Seen]) -> None:
        """Asks every outside source at once. One that hangs is not waited for."""
        pool = ThreadPoolExecutor(4 * AT_ONCE)
        seconds = round(min(self.seconds / 2, 0.8 * self.left), 1)
        probes, samples, inspections = [], [], []
        for seen in batch:
            service, logs = self.services[seen.name], self.settings[seen.name].logs
            seen.examined = True
            askable = not snapshot.over and service.status != Service.Status.RESTARTING
            if askable and self._allowed(seen, "status", "get_service_status", key="name"):
                probes.append((seen, pool.submit(health.ask, service)))
            if logs and self._allowed(seen, "log", "search_service_logs", "summarize_service_logs"):
                samples.append((seen, pool.submit(sampling.take, logs, snapshot.window, seconds)))
            store = None if snapshot.over else self.settings[seen.name].datastore
            if store and self._allowed(seen, "datastore", "inspect_datastore", key="name"):
                inspections.append((seen, pool.submit(datastores.inspect, store)))
        surveys = self._start_surveys(snapshot, batch, pool)
        asked: list[tuple[Any, Future[Any]]] = [*probes, *samples, *inspections, *surveys]
        _wait_for(pool, [future for _, future in asked], seconds + 1)
        for seen, probe in probes:
            if found := _outcome([seen], "health", probe):
                seen.status = self.services[seen.name].condition_with(found.status)
                seen.detail, seen.probed = found.detail, True
        for seen, sample in samples:
            seen.log = _outcome([seen], "log", sample)
            seen.failed |= bool(seen.log and seen.log.cut_short)
        for seen, inspection in inspections:
            seen.datastore, seen.inspected = _outcome([seen], "datastore", inspection), timezone.now()
        for whose, survey in surveys:
            self._take_survey(snapshot, whose, survey)

    @cached_property
    def _survey(self) -> Callable[[list[Workload]], list[Standing | IntegrationError]]:
        from integrations.kubernetes.survey import Surveyor  # loads lightkube

        return Surveyor().survey

    def _start_surveys(
        self, snapshot: Snapshot, batch: list[Seen], pool: ThreadPoolExecutor
    ) -> list[tuple[list[Seen], Future[Any]]]:
        """The first service of a namespace to have its turn brings all the others' workloads with it."""
        surveys = []
        for seen in batch:
            workloads = self.unsurveyed.get(seen.name, {})
            for name in workloads:
                del self.unsurveyed[name]
            whose = [snapshot.services[name] for name in workloads]
            if whose := [each for each in whose if self._allowed(each, "workload", "get_pods")]:
                surveys.append((whose, pool.submit(self._survey, [workloads[each.name] for each in whose])))
        return surveys

    def _take_survey(self, snapshot: Snapshot, whose: list[Seen], survey: Future[Any]) -> None:
        for seen, standing in zip(whose, _outcome(whose, "workload", survey) or [], strict=False):
            if isinstance(standing, IntegrationError):
                _failed(seen, "workload", str(standing))
                continue
            seen.workload = None if snapshot.over else standing  # today's pods say nothing of the past
            seen.gaps += standing.gaps
            if self._allowed(seen, "changes", "list_changes"):
                clusters.add_rollouts(seen, standing.rollouts, snapshot.window)


def _described(service: Service, given: ServiceSettings, known: Collection[str]) -> Seen:
    url = urlsplit(given.health.url if given.health and given.health.url else "")
    own = [url.netloc.rpartition("@")[2].lower(), given.datastore.address if given.datastore else ""]
    return Seen(
        name=service.name,
        depends_on=[other.name for other in service.depends_on.all() if other.name in known],
        sources=sorted(section for section, value in service.config.items() if value),
        addresses=[*given.addresses, *filter(None, own)],
        health_path=url.path,
    )


def _wait_for(pool: ThreadPoolExecutor, futures: list[Future[Any]], seconds: float) -> None:
    wait(futures, timeout=max(seconds, 0))
    pool.shutdown(wait=False, cancel_futures=True)


def _failed(seen: Seen, what: str, problem: str) -> None:
    if (gap := f"The {what} of {seen.name} could not be read: {problem}") not in seen.gaps:
        seen.gaps.append(gap)
    seen.failed = True


def _outcome(whose: Iterable[Seen], what: str, future: Future[T]) -> T | None:
    try:
        if future.done() and not future.cancelled():
            return future.result()
        problem = "It did not answer in time."
    except IntegrationError as error:
        problem = str(error)
    for seen in whose:
        _failed(seen, what, problem)
    return None
