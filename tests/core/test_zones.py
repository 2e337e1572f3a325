from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from core.templatetags import ui
from core.web import zones
from tests.support import factories


def visitor(person, zone):
    client = factories.browser(person)
    client.cookies[zones.COOKIE] = zone
    return client


@pytest.mark.parametrize(
    ("zone", "shown"),
    [
        ("Asia/Tokyo", "2025-01-31 23:05:00 JST"),
        ("Asia/Calcutta", "2025-01-31 19:35:00 IST"),  # as Chromium still spells it
        *[(odd, "2025-01-31 14:05:00 UTC") for odd in ("", "undefined", "Asia", "../UTC", "x" * 5000)],
    ],
    ids=lambda value: value[:20],
)
def test_a_page_follows_the_zone_in_the_cookie(engineer, zone, shown):
    factories.incident(opened_at=datetime(2025, 1, 31, 14, 5, tzinfo=UTC))
    assert shown in visitor(engineer, zone).get("/incidents/INC-001/").text
    assert timezone.get_current_timezone_name() == "UTC"


def test_a_date_filter_is_in_the_viewers_zone_on_the_page_and_in_utc_in_the_api(admin):
    page, api = visitor(admin, "Asia/Tokyo"), factories.api(admin)
    api.cookies[zones.COOKIE] = "Asia/Tokyo"
    # Five hours ahead in UTC, and four hours ago in Tokyo.
    ahead = {"since": f"{timezone.now() + timedelta(hours=5):%Y-%m-%dT%H:%M}"}
    assert page.get("/audit/", ahead).context["page"].rows
    assert api.get("/api/v1/audit/", ahead).json()["results"] == []


@pytest.mark.parametrize(
    ("text", "added"),
    [
        ("from 10:43:20 UTC", " (19:43:20 JST)"),
        ("at 10:43 UTC", " (19:43 JST)"),
        ("at 2025-01-31 10:43 UTC", " (19:43 JST)"),
        ("at 2025-01-31 23:00 UTC", " (2025-02-01 08:00 JST)"),
        ("at 25:61 UTC", ""),
        ("at 9999-12-31 23:00 UTC", ""),
        ("at 10:43", ""),
    ],
)
def test_a_recorded_time_gets_the_viewers_own_beside_it(text, added):
    assert zones.beside_utc(text) == text
    with timezone.override("Asia/Tokyo"):
        assert zones.beside_utc(text) == text + added


def test_an_answers_quotations_stay_as_they_were_written():
    with timezone.override("Asia/Tokyo"):
        shown = ui.answer("From 10:43 UTC <b>: `10:44 UTC ERROR`")
    assert "From 10:43 UTC (19:43 JST) &lt;b&gt;: <code>10:44 UTC ERROR</code>" in shown


def test_an_axis_is_exact_and_knows_summer_time():
    with timezone.override("Europe/Paris"):
        assert ">Jan 31, 2025, 15:05 CET<" in ui.clock("2025-01-31T14:05:00Z")
        assert ">Jul 31, 2025, 16:05 CEST<" in ui.clock("2025-07-31T14:05:00Z")
