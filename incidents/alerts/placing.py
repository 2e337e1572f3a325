"""Which service an alert is about, or else which other alerts it shares an incident with."""

import hashlib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from django.conf import settings

from incidents.models import Service
from integrations.alerts.kubernetes import EXPORTER, MAX_PREFIX, Subject, subject_of
from integrations.alerts.reports import Report, folded
from integrations.kubernetes.config import Workload


def key_of(*parts: str) -> str:
    return hashlib.sha256("\n".join(parts).encode(errors="replace")).hexdigest()[:32]


def slug(name: str) -> str:
    """PagerDuty's "API Service" is api-service."""
    return re.sub(r"\s+", "-", name.lower())


class Place(NamedTuple):
    """Alerts with the same place share an incident."""

    service: Service | None
    group: str = ""  # a key for what they share, when that is not just the service
    unknown_service: str = ""
    former: Service | None = None  # that name's service, before it was retired or renamed
    unknown_object: str = ""  # in Kubernetes


class Catalog:
    """The services, as they are when a delivery arrives."""

    def __init__(self) -> None:
        self.services = list(Service.objects.all())
        self.by_name = {name: one for one in self.services for name in one.previous_names}
        self.by_name |= {one.name: one for one in self.services}
        self.restricted = [one for one in self.services if one.restricted]
        self.service_labels = [label.lower() for label in settings.ALERT_SERVICE_LABELS]

    @cached_property
    def workloads(self) -> dict[Service, Workload]:
        kept = (one for one in self.services if one.restricted or not one.retired_at)
        return {one: workload for one in kept if (workload := one.settings.workload)}

    @cached_property
    def by_workload(self) -> dict[str, list[Service]]:
        found = defaultdict(list)
        for service, workload in self.workloads.items():
            for name in {workload.name, workload.name[:MAX_PREFIX]}:
                found[name].append(service)
        return found

    @cached_property
    def closed_namespaces(self) -> dict[str, Service]:
        """Those in which every service is restricted, each with one of them."""
        found = {one.name: one for one in self.restricted if one not in self.workloads}
        found |= {self.workloads[one].namespace: one for one in self.restricted if one in self.workloads}
        shared = {workload.namespace for one, workload in self.workloads.items() if not one.restricted}
        return {name: one for name, one in found.items() if name not in shared and name != "default"}

    def named(self, report: Report) -> tuple[str, ...]:
        """The service names that the alert gives."""
        labels = map(folded(report.labels).get, self.service_labels)
        return (report.service,) if report.service else tuple(filter(None, labels))

    def place(self, report: Report) -> Place:
        named, labels = self.named(report), folded(report.labels)
        subject = None if report.service else subject_of(report.name, labels)
        if subject and subject.exported:
            named = tuple(name for name in named if self._may_name(name, subject))
        known = self._known(named)
        if subject and (place := self._in_kubernetes(subject, known, labels.get("cluster", ""), report.name)):
            return place
        if known:
            return known
        if subject and subject.kind and (subject.exported or (subject.namespace and not named)):
            return Place(None, key_of("object", str(subject)), unknown_object=str(subject))
        if subject and subject.exported:
            return Place(None, key_of("alert", report.name, subject.namespace), unknown_object=str(subject))
        if named:
            return Place(None, key_of("service", named[0].lower()), named[0])
        return Place(None, key_of("alert", report.name))

    def _may_name(self, name: str, subject: Subject) -> bool:
        """On an exporter's alert: not the exporter, nor a namesake in another namespace."""
        service = self.by_name.get(slug(name))
        if not service or EXPORTER.search(service.name):
            return False
        return service.restricted or service not in self.workloads or self._runs_in(service, subject)

    def _runs_in(self, service: Service, subject: Subject) -> bool:
        return subject.namespace in ("", self.workloads[service].namespace)

    def _known(self, names: Iterable[str]) -> Place | None:
        for name in names:
            if (given := slug(name)) not in self.by_name:
                given = unicodedata.normalize("NFKC", given).removesuffix(".")  # as typed by hand
            if service := self.by_name.get(given):
                # Everyone sees an incident with no service, so a restricted one keeps its alerts.
                if service.restricted or (service.name == given and not service.retired_at):
                    return Place(service)
                return Place(None, key_of("service", name.lower()), given, service)
        return None

    def _in_kubernetes(self, subject: Subject, known: Place | None, cluster: str, rule: str) -> Place | None:
        """`known` is where the alert's service labels would put it."""
        labelled = known.service if known else None
        running = self._running(subject.workloads, subject, cluster, labelled)
        if running and labelled and not running.restricted:
            is_proxy = "exporter" in subject.name and not subject.exported  # it reports on something else
            if labelled.restricted or is_proxy or not subject.namespace:
                return known
        if running:
            return Place(running)
        if known:
            return known
        if not (found := self._by_name_alone(subject.workloads)):
            running = self._running([subject.container], subject, cluster, None)
            found = Place(running) if running else self._by_name_alone([subject.container])
        keeper = self.closed_namespaces.get(subject.namespace)
        if not (found and found.service and found.service.name in subject.workloads):
            keeper = self._mentioned(subject) or keeper
        if not keeper or (found and found.service and found.service.restricted):
            return found
        # It may be a restricted service's, so it stays hidden; but apart from that service's own alerts.
        group = key_of("object", str(subject), "" if subject.kind else rule)
        return Place(keeper, group, unknown_object=str(subject))

    def _running(
        self, names: Iterable[str], subject: Subject, cluster: str, labelled: Service | None
    ) -> Service | None:
        """The service with a workload of one of these names, in the subject's namespace."""

        def fit(service: Service) -> tuple[bool, ...]:
            workload = self.workloads[service]
            same_kind, same_cluster = workload.kind == subject.kind, workload.context == cluster
            return same_cluster, same_kind, service.restricted, service == labelled

        for name in names:
            if found := [one for one in self.by_workload.get(name, []) if self._runs_in(one, subject)]:
                return max(found, key=fit)
        return None

    def _by_name_alone(self, names: Iterable[str]) -> Place | None:
        return self._known(name for name in names if self.by_name.get(name) not in self.workloads)

    def _mentioned(self, subject: Subject) -> Service | None:
        """A restricted service that the object is named after, as the job `vault-backup` is."""
        for service in self.restricted:
            workload = self.workloads.get(service)
            for name in [*service.names, *([workload.name] if workload else [])]:
                is_near = not workload or self._runs_in(service, subject)
                if name in subject.workloads or (is_near and f"-{name}-" in f"-{subject.name}-"):
                    return service
        return None
