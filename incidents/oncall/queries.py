"""Who is on call, as one person may see it."""

import re
from datetime import datetime
from itertools import groupby
from typing import Self

from django.db.models import F, Max, Q, QuerySet, Window
from django.db.models.functions import Rank
from django.utils import timezone
from pydantic import BaseModel

from accounts.models import User
from incidents import queries
from incidents.models import Service
from incidents.oncall.models import Shift
from incidents.records import Time

MAX_SHIFTS = 50
# A role that none of these matches comes after them.
ROLE_ORDER = [r"^$|^on[- ]?call$|primary|first|main|(?<!\d)1(?!\d)", r"second|back-?up|(?<!\d)2(?!\d)"]


class ShiftRecord(BaseModel):
    """With neither team nor service, the shift covers everything."""

    person: str
    role: str | None
    contact: str | None
    team: str | None
    service: str | None
    starts_at: Time
    ends_at: Time

    @classmethod
    def of(cls, shift: Shift) -> Self:
        return cls(
            person=shift.person,
            role=shift.role or None,
            contact=shift.contact or None,
            team=shift.team.name if shift.team else None,
            service=shift.service.name if shift.service else None,
            starts_at=shift.starts_at,
            ends_at=shift.ends_at,
        )


class Schedule(BaseModel):
    """Each list has the narrowest first: a service's own shifts, then a team's, then everyone's."""

    at: Time
    service: str | None
    now: list[ShiftRecord]
    next: list[ShiftRecord]
    loaded_until: Time | None  # None when there is no schedule, which is not the same as a gap in one
    truncated: bool


def schedule(user: User, *, service: str | None = None, at: datetime | None = None) -> Schedule:
    """For one service, or for all that this person may see. An `at` without a zone is UTC."""
    at = at or timezone.now()
    at = timezone.make_aware(at) if timezone.is_naive(at) else at
    found = queries.service(user, service) if service else None
    return _schedule(_covering(found) if found else _visible(user), found, at)


def covering(service: Service | None) -> Schedule:
    """For a service that the reader has been shown. With none, only the shifts that cover everything."""
    return _schedule(_covering(service), service, timezone.now())


def _rank(shift: ShiftRecord) -> tuple[bool, bool, int]:
    matches = (place for place, words in enumerate(ROLE_ORDER) if re.search(words, shift.role or "", re.I))
    return not shift.service, not (shift.service or shift.team), next(matches, len(ROLE_ORDER))


def to_page(service: Service | None) -> tuple[list[ShiftRecord], list[ShiftRecord]]:
    """Who is paged first, and who next: another person on call now, or else the one whose shift follows."""
    found = covering(service)
    now, later = (
        [list(same) for _, same in groupby(sorted(shifts, key=_rank), _rank)]
        for shifts in (found.now, found.next)
    )
    first = now[0] if now else []
    paged = {shift.person for shift in first}
    others = ([shift for shift in group if shift.person not in paged] for group in now + later)
    return first, next(filter(None, others), [])


def _schedule(shifts: QuerySet[Shift], service: Service | None, at: datetime) -> Schedule:
    place = Window(Rank(), partition_by=["service", "team", "role"], order_by="starts_at")
    now = _listed(shifts.filter(starts_at__lte=at, ends_at__gt=at))
    following = _listed(shifts.filter(starts_at__gt=at).annotate(place=place).filter(place=1))
    return Schedule(
        at=at,
        service=service.name if service else None,
        now=now[:MAX_SHIFTS],
        next=following[:MAX_SHIFTS],
        loaded_until=shifts.aggregate(last=Max("ends_at"))["last"],
        truncated=max(len(now), len(following)) > MAX_SHIFTS,
    )


def _covering(service: Service | None) -> QuerySet[Shift]:
    shifts = Q(service=None, team=None)
    if service:
        shifts |= Q(service=service) | Q(service=None, team=service.owner)
    return Shift.objects.filter(shifts)


def _visible(user: User) -> QuerySet[Shift]:
    """A team that owns only services hidden from this person is hidden too."""
    seen = queries.services(user, retired=True)
    owners = Service.objects.exclude(owner=None).values("owner")
    hidden = owners.exclude(owner__in=seen.exclude(owner=None).values("owner"))
    return Shift.objects.filter(queries.visible_to(user), service__retired_at=None).exclude(team__in=hidden)


def _listed(shifts: QuerySet[Shift]) -> list[ShiftRecord]:
    narrowest = (F(name).asc(nulls_last=True) for name in ("service__name", "team__name"))
    ordered = shifts.select_related("team", "service").order_by(*narrowest, "role", "starts_at", "person")
    return [ShiftRecord.of(shift) for shift in ordered[: MAX_SHIFTS + 1]]
