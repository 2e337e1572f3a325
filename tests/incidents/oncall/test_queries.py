from datetime import timedelta

import pytest
from django.utils import timezone

from core.errors import Forbidden, NotFound
from incidents.oncall.models import Shift
from incidents.oncall.queries import schedule
from tests.support import factories

NOW = timezone.now()


def shift(person, start=-1, end=1, **fields):
    times = {"starts_at": NOW + timedelta(days=start), "ends_at": NOW + timedelta(days=end)}
    return Shift.objects.create(person=person, **times, **fields)


def people(shifts):
    return [each.person for each in shifts]


@pytest.fixture
def inventory(db):
    service = factories.service("inventory", owner="shop")
    vault = factories.service("vault", owner="security", restricted=True)
    shift("Everyone's")
    shift("Team's", team=service.owner)
    shift("Own", service=service)
    shift("Next", 1, 2, service=service)
    shift("Later", 2, 3, service=service)
    shift("Backup", 2, 3, service=service, role="secondary")
    shift("Vault's", service=vault)
    shift("Security's", team=vault.owner)
    return service


def test_a_service_is_covered_by_its_own_shifts_then_its_teams_then_everyones(engineer, inventory):
    found = schedule(engineer, service="Inventory")
    assert (people(found.now), people(found.next)) == (["Own", "Team's", "Everyone's"], ["Next", "Backup"])


def test_at_the_handover_only_the_next_person_is_on_call(engineer, inventory):
    at = (NOW + timedelta(days=1)).replace(tzinfo=None)
    assert people(schedule(engineer, service="inventory", at=at).now) == ["Next"]


def test_shifts_of_hidden_services_are_hidden(engineer, admin, inventory):
    assert people(schedule(engineer).now) == ["Own", "Team's", "Everyone's"]
    for insider in (admin, factories.user("sam", "engineer", teams=["security"])):
        assert {"Vault's", "Security's"} < set(people(schedule(insider).now))
    with pytest.raises(NotFound):
        schedule(engineer, service="vault")
    with pytest.raises(Forbidden):
        schedule(factories.user("bot", "sender"))


def test_no_schedule_differs_from_one_that_ran_out(engineer):
    assert schedule(engineer).loaded_until is None
    ended = shift("Ann", -2, -1)
    assert (schedule(engineer).now, schedule(engineer).loaded_until) == ([], ended.ends_at)
    assert str(ended).startswith("Ann from ")


def test_a_cut_list_says_so(engineer, inventory, monkeypatch):
    monkeypatch.setattr("incidents.oncall.queries.MAX_SHIFTS", 2)
    found = schedule(engineer)
    assert (len(found.now), found.truncated) == (2, True)


def test_pages_show_who_is_on_call(engineer, inventory):
    shift("<b>Ann</b>", service=inventory)
    browser = factories.browser(engineer)
    for thing in (inventory, factories.incident(inventory)):
        page = browser.get(thing.get_absolute_url()).text
        assert "&lt;b&gt;Ann" in page
        assert "Vault" not in page
    page = browser.get(factories.incident().get_absolute_url()).text
    assert "Everyone" in page
    assert "Ann" not in page
