from datetime import UTC, datetime

import pytest
from django.core.management import CommandError

from incidents.models import Incident
from tests.support import factories

HEADER = "id,service,title,severity,status,opened_at,resolved_at\n"
FILE = f"{HEADER}INC-007,inventory,Lookups fail,SEV1,resolved,2025-03-14T09:30Z,2025-03-14T11:00Z\n"


@pytest.fixture(autouse=True)
def inventory(db):
    return factories.service("inventory")


def facts():
    columns = ("number", "service__name", "title", "severity", "status", "opened_at", "resolved_at")
    return list(Incident.objects.order_by("number").values_list(*columns))


def test_a_trackers_export_gives_the_same_as_the_clean_file(load):
    export = "Export\nNumber;Service;Name;Priority;State;Created;Closed;Team\n"
    export += "7;Inventory;Lookups fail;P1;Done;14/03/2025 10:30;14/03/2025 12:00;x\n"
    output = load("incidents", export, "--timezone", "Europe/Paris")
    assert "Ignored columns: Team." in output
    assert "Skipped lines that are not rows: 1." in output
    times = (datetime(2025, 3, 14, 9, 30, tzinfo=UTC), datetime(2025, 3, 14, 11, tzinfo=UTC))
    assert facts() == [(7, "inventory", "Lookups fail", "SEV1", "resolved", *times)]
    assert load("incidents", FILE) == "Incidents: 1 unchanged.\n"
    assert factories.events() == ["incidents.loaded"]


def test_a_load_never_resolves_an_incident(load, inventory):
    factories.incident(inventory, number=7)
    assert "These differ from the file: INC-007." in load("incidents", FILE)
    assert Incident.objects.get().is_open
    assert factories.events() == []


def test_an_id_that_names_another_incident_stops_the_load(load):
    factories.incident(number=7, title="Mail is slow")
    with pytest.raises(
        CommandError, match="line 2: id 'INC-007' belongs to another incident, 'Mail is slow'"
    ):
        load("incidents", f"{FILE}8,,New,P3,,,")
    assert Incident.objects.count() == 1


def test_rows_without_id_or_time_load_once_even_after_an_edit(load):
    text = f"{HEADER},,Twin,P3,,,\n,,Twin,P3,,,\n5,,Numbered,P3,,,2025-01-01\n"
    assert "read as UTC" in load("incidents", text)
    assert [(row[0], row[4]) for row in facts()] == [(5, "resolved"), (6, "open"), (7, "open")]
    Incident.objects.filter(number=6).update(title="Renamed")
    before = facts()
    assert "3 unchanged" in load("incidents", text)
    assert facts() == before


def test_a_long_file_is_loaded_whole(load):
    load("incidents", HEADER + "".join(f",,Outage {n},P3,,,\n" for n in range(1, 251)))
    assert [(row[0], row[2]) for row in facts()] == [(n, f"Outage {n}") for n in range(1, 251)]


def test_a_dry_run_adds_nothing(load):
    assert "1 would be added" in load("incidents", FILE, "--dry-run")
    assert (facts(), factories.events()) == ([], [])


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("inc-7,,A,P1,,,", "id 'inc-7' is already used at line 2"),
        ("1.5,,A,P1,,,", "id '1.5' must look like INC-001"),
        ("8,web,A,P1,,,", "service 'web' is not loaded.* Services: inventory"),
        ("8,,,P1,,,", "title is missing"),
        ("8,,A,bad,,,", "severity 'bad' must be"),
        ("8,,A,P1,bad,,", "status 'bad' must be one of open, investigating, resolved"),
        ("8,,A,P1,open,,2025-01-01", "status 'open' does not go with a resolved_at"),
        ("8,,A,P1,,2025-01-02,2025-01-01", "resolved_at '2025-01-01' is before"),
        ("8,,A,P1,,01/02/2025,", "opened_at '01/02/2025' is unclear"),
    ],
)
def test_one_bad_row_loads_nothing(load, row, message):
    with pytest.raises(CommandError, match=f"incidents.csv, line 3: {message}"):
        load("incidents", FILE + row)
    assert facts() == []


def test_one_run_shows_several_problems(load):
    with pytest.raises(CommandError, match=r"(?s)line 2.*line 11: [^\n]*\nStopped after 10 problems"):
        load("incidents", HEADER + ",,A,bad,,,\n" * 20)


def test_the_operator_settles_dates(load):
    load("incidents", f"{HEADER},,A,P1,,01/02/2025,", "--dates", "dmy")
    assert Incident.objects.get().opened_at.month == 2
    with pytest.raises(CommandError, match="--timezone: Paris is not a time zone"):
        load("incidents", FILE, "--timezone", "Paris")
