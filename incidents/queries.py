"""Services and incidents, as one person may see them."""

import re
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Case, Exists, F, Min, OuterRef, Prefetch, Q, QuerySet, When, Window
from django.db.models.functions import RowNumber
from django.forms import TextInput
from django_filters import CharFilter, FilterSet

from accounts.models import Role, User
from accounts.queries import signed_in
from core.errors import NotFound, Refusal, listing
from core.text import quote, storable
from core.web.filters import OneOf
from incidents.models import (
    UNRESOLVED,
    Incident,
    Posted,
    Service,
    incident_id,
    incident_number,
    with_critical_alert,
)
from masking import texts

LEAD_TIME = timedelta(minutes=15)
NEW_TOKEN = timedelta(days=1)
WORST_FIRST = ["down", "failing", "degraded", "restarting", "unknown", "operational", "retired"]


def require_reader(user: User) -> None:
    user.require(Role.ENGINEER, Role.APPROVER, Role.AUDITOR, Role.ADMIN)


def visible_to(user: User, path: str = "service__") -> Q:
    """Rows whose service, reached by `path`, this person may see; and rows that have none."""
    require_reader(user)
    if user.is_admin:
        return Q()
    return ~Q(**{f"{path}restricted": True}) | Q(**{f"{path}owner__in": user.teams.all()})


def services(user: User, *, retired: bool = False) -> QuerySet[Service]:
    """The services that this person may see. Retired ones are included only with `retired`."""
    seen = Service.objects.filter(visible_to(user, path=""), Q() if retired else Q(retired_at=None))
    return seen.select_related("owner").annotate(alerting=Exists(with_critical_alert(OuterRef("pk"))))


def worst_first(user: User) -> list[Service]:
    return sorted(services(user), key=lambda one: WORST_FIRST.index(one.condition))


def services_with_neighbours(user: User, *, retired: bool = False) -> QuerySet[Service]:
    """Here `depends_on.all()` and `dependents.all()` hold only the live ones that this person may see."""
    return services(user, retired=retired).prefetch_related(
        Prefetch("depends_on", services(user)), Prefetch("dependents", services(user))
    )


def service(user: User, name: str, *, neighbours: bool = True, retired: bool = False) -> Service:
    """A caller that will use neither `depends_on` nor `dependents` can save their two queries."""
    among = (services_with_neighbours if neighbours else services)(user, retired=True)
    found = among.filter(name=storable(name).strip().lower()).first()
    if found and (retired or not found.retired_at):
        return found
    problem = f"The service {found} is retired" if found else f"There is no service {quote(name)}"
    raise NotFound(f"{problem}. Services: {listing(services(user).values_list('name', flat=True))}.")


def incidents(user: User) -> QuerySet[Incident]:
    return Incident.objects.filter(visible_to(user)).select_related("service", "assignee")


def open_incidents(user: User) -> QuerySet[Incident]:
    """The worst first, then the newest."""
    return incidents(user).filter(status__in=UNRESOLVED).order_by("severity", "-number")


def ongoing(user: User) -> QuerySet[Incident]:
    """The open incidents that are not merged into another: those that people work on."""
    return open_incidents(user).filter(merged_into=None)


def by_whose(user: User, most: int) -> dict[str, list[Incident]]:
    """The worst ongoing incidents: up to `most` of this person's, of nobody's and of other people's."""
    whose = Case(When(assignee=user, then=0), When(assignee=None, then=1), default=2)
    place = Window(RowNumber(), partition_by=whose, order_by=["severity", "-number"])
    first = ongoing(user).annotate(place=place).filter(place__lte=most).values("pk")
    groups: dict[str, list[Incident]] = {"Mine": [], "Nobody's": [], "With others": []}
    for one in ongoing(user).filter(pk__in=first):
        groups["Mine" if one.assignee == user else "With others" if one.assignee else "Nobody's"].append(one)
    return {name: rows for name, rows in groups.items() if rows}


def incident(user: User, id_: str) -> Incident:
    number = incident_number(id_)
    if number is None:
        raise Refusal("invalid", f"{quote(id_)} is not an incident id. They look like INC-001.")
    if found := incidents(user).filter(number=number).first():
        return found
    unresolved = map(incident_id, open_incidents(user).values_list("number", flat=True))
    raise NotFound(f"There is no incident {incident_id(number)}. Open incidents: {listing(unresolved)}.")


def trouble_began(service: Service) -> datetime | None:
    """A little before the service's oldest open incident, since a fault is logged before anyone is told."""
    opened = service.incidents.filter(status__in=UNRESOLVED).aggregate(first=Min("opened_at"))["first"]
    return opened - LEAD_TIME if opened else None


def posters(posts: QuerySet[Posted]) -> QuerySet[User]:
    """Whoever posted any of these, or created the token used for it in the day before."""
    with_new_token = posts.filter(token__created_at__gte=F("posted_at") - NEW_TOKEN)
    return User.objects.filter(
        Q(pk__in=posts.values("posted_by")) | Q(pk__in=with_new_token.values("token__minted_by"))
    )


def names_of(services: QuerySet[Service]) -> set[str]:
    """Their present and previous names."""
    return {one for name, before in services.values_list("name", "previous_names") for one in (name, *before)}


def hidden_from(user: User) -> set[str]:
    """The names of the services that this person may not see."""
    visible = services(user, retired=True).values("pk")
    return names_of(Service.objects.filter(restricted=True).exclude(pk__in=visible))


def words_in(value: object) -> set[str]:
    """The strings in a JSON value, as they are compared with names."""
    return {text.strip().strip(".,'\"").lower() for text in texts(value)}


def ended_among(value: object) -> set[str]:
    """The strings in a JSON value that are a retired service's name, or one that a service no longer has."""
    live = Service.objects.filter(retired_at=None).values_list("name", flat=True)
    return words_in(value) & names_of(Service.objects.all()) - set(live)


def named_among(names: set[str], value: object) -> set[str]:
    """Those of these services that a whole string in a JSON value names, directly or by an incident's id.

    A renamed service counts under each of its names, so that a policy rule still applies to it.
    """
    if not names:
        return set()
    renamed = Service.objects.exclude(previous_names=[]).only("name", "previous_names")
    names = names.union(*(one.names for one in renamed if not names.isdisjoint(one.names)))
    words = words_in(value)
    numbers = set(filter(None, map(incident_number, words)))
    theirs = Incident.objects.filter(number__in=numbers, service__name__in=names)
    return (names & words) | set(theirs.values_list("service__name", flat=True))


def spoken_of(names: set[str], value: object) -> set[str]:
    """As `named_among`, but anywhere in a sentence: `vault-0` counts as `vault`, unless it is itself a service."""
    if not names:
        return set()
    known = sorted(names_of(Service.objects.all()), key=len, reverse=True)
    word = re.compile(rf"(?<![a-z0-9])(?:{'|'.join(map(re.escape, known))}|inc-?[0-9]+)(?![a-z0-9])")
    return named_among(names, word.findall("\n".join(texts(value)).lower()))


class ServiceName(CharFilter):
    """Filters by a service's name. Its filter set needs the `request`.

    The service is looked up first, so that the query planner can choose an index by its id, and so that the
    response time does not tell a hidden service from one that does not exist.
    """

    parent: FilterSet

    def __init__(self, **options: Any) -> None:
        super().__init__(widget=TextInput({"list": "service-names", "autocomplete": "off"}), **options)

    def filter(self, rows: QuerySet[Any], value: str) -> QuerySet[Any]:
        if not value:
            return rows
        assert self.parent.request
        named = services(signed_in(self.parent.request), retired=True).filter(name=value.lower())
        return rows.filter(service__in=list(named.values_list("pk", flat=True)))


class IncidentFilter(FilterSet):
    status = OneOf(Incident.Status.values, label="Status", method="by_status")
    severity = OneOf(Incident.Severity.values, label="Severity")
    service = ServiceName(label="Service")
    reference = CharFilter(label="Reference", lookup_expr="iexact")
    assignee = CharFilter(label="Assignee", method="by_assignee", help_text="A user name, or `-` for nobody.")

    def by_status(self, rows: QuerySet[Incident], name: str, value: str) -> QuerySet[Incident]:
        """A merged incident is part of another, and has no status of its own."""
        return rows.filter(status__in=UNRESOLVED if value == "unresolved" else [value], merged_into=None)

    def by_assignee(self, rows: QuerySet[Incident], name: str, value: str) -> QuerySet[Incident]:
        return rows.filter(assignee=None) if value == "-" else rows.filter(assignee__username__iexact=value)
