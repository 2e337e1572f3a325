"""The viewer's time zone. The page's script names it in a cookie; without one, and in the API, it is UTC."""

import re
from collections.abc import Callable
from datetime import UTC, datetime
from functools import cache
from zoneinfo import available_timezones

from django.http import HttpRequest, HttpResponseBase
from django.utils import timezone

View = Callable[[HttpRequest], HttpResponseBase]

COOKIE = "seconder_zone"
_known = cache(available_timezones)
_UTC_TIME = re.compile(r"(?<![\d:])(?:(?P<day>\d{4}-\d\d-\d\d)[ T])?(?P<clock>\d\d:\d\d(?::\d\d)?) UTC\b")


def _zone_of(request: HttpRequest) -> str | None:
    name = request.COOKIES.get(COOKIE)
    return name if name and not request.path.startswith("/api/") and name in _known() else None


def viewers_zone(respond: View) -> View:
    def serve(request: HttpRequest) -> HttpResponseBase:
        with timezone.override(_zone_of(request)):
            return respond(request)

    return serve


def local(time: datetime) -> datetime:
    try:
        return timezone.localtime(time)
    except OverflowError:  # the first or last day of the calendar
        return time


def beside_utc(text: str) -> str:
    """Adds the viewer's local time in brackets after each UTC time in the text."""

    def add(found: re.Match[str]) -> str:
        try:
            time = datetime.fromisoformat(f"{found['day'] or timezone.now().date()} {found['clock']}")
        except ValueError:
            return found[0]
        mine = local(time.replace(tzinfo=UTC))
        if not mine.utcoffset():
            return found[0]
        day = f"{mine.date()} " if found["day"] and mine.date() != time.date() else ""
        return f"{found[0]} ({day}{mine.time().isoformat()[: len(found['clock'])]} {mine:%Z})"

    return _UTC_TIME.sub(add, text)
