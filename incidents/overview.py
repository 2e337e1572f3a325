"""The state of everything that one person may see, in a fixed number of queries."""

from collections import Counter
from dataclasses import dataclass

from django.db.models import Count

from accounts.models import User
from incidents import queries
from incidents.alerts import watchdogs
from incidents.models import UNSETTLED, Incident, Service


@dataclass(frozen=True)
class Overview:
    statuses: dict[str, str]  # each service's condition, the worst first
    dependencies: list[tuple[str, str]]  # a service, and one that it depends on
    by_service: Counter[str]  # open incidents
    by_severity: dict[str, int]

    @property
    def open_incidents(self) -> int:
        return sum(self.by_severity.values())

    @property
    def by_status(self) -> dict[str, int]:
        return dict(Counter(self.statuses.values()))

    @property
    def unwell(self) -> list[str]:
        return [name for name, status in self.statuses.items() if status in UNSETTLED]

    @property
    def headline(self) -> str:
        """It never calls a service well on no evidence."""
        if self.unwell:
            worst = self.statuses[self.unwell[0]]
            names = [name for name in self.unwell if self.statuses[name] == worst]
            subject = " and ".join(names) if len(names) <= 2 else f"{len(names):,} services"
            return f"{subject} {'is' if len(names) == 1 else 'are'} {worst}"
        if count := self.open_incidents:
            return "1 incident is open" if count == 1 else f"{count:,} incidents are open"
        if watchdogs.quiet().exists():
            return "Monitoring has gone quiet"
        if not self.statuses:
            return "No services yet"
        return (
            "No known trouble" if Service.Status.UNKNOWN in self.by_status else "All services are operational"
        )


def build(user: User) -> Overview:
    services = queries.worst_first(user)
    names = {one.pk: one.name for one in services}
    links = Service.depends_on.through.objects.values_list("from_service", "to_service")
    by_service: Counter[str] = Counter()
    by_severity = dict.fromkeys(Incident.Severity.values, 0)
    groups = queries.ongoing(user).order_by().values_list("service", "severity").annotate(Count("pk"))
    for service, severity, count in groups:
        by_service[names.get(service, "")] += count
        by_severity[severity] += count
    return Overview(
        statuses={one.name: one.condition for one in services},
        dependencies=[(names[one], names[other]) for one, other in links if one in names and other in names],
        by_service=by_service,
        by_severity=by_severity,
    )
