import pytest
from django.core.management import CommandError
from django.utils import timezone

from incidents.oncall.models import Shift
from tests.support import factories

HEADER = "person,start,end,team,service\n"
ROTA = f"{HEADER}Ann,2100-01-04 09:00,2100-01-11 09:00,Shop,\nBo,2100-01-11 09:00,2100-01-18 09:00,shop,\n"


@pytest.fixture(autouse=True)
def inventory(db):
    return factories.service("inventory", owner="shop")


def shifts():
    return [
        f"{s.person} {s.starts_at:%d %H}-{s.ends_at:%d %H}"
        for s in Shift.objects.order_by("starts_at", "person")
    ]


def test_a_schedule_loads_once(load):
    load("oncall", ROTA)
    assert "Shifts: 2 unchanged." in load("oncall", ROTA)
    assert shifts() == ["Ann 04 09-11 09", "Bo 11 09-18 09"]
    assert factories.events() == ["shifts.loaded"]


def test_a_swap_replaces_only_its_own_period_and_scope(load):
    load("oncall", f"{ROTA}Di,2100-01-04 09:00,2100-01-18 09:00,shop,inventory")
    swap = f"{HEADER}Cy,2100-01-06 09:00,2100-01-07 09:00,shop,"
    assert "and kept: 1." in load("oncall", swap)
    assert shifts() == [
        "Ann 04 09-06 09",
        "Di 04 09-18 09",
        "Cy 06 09-07 09",
        "Ann 07 09-11 09",
        "Bo 11 09-18 09",
    ]
    assert "Shifts: 1 unchanged." in load("oncall", swap)
    load("oncall", swap, "--prune")
    assert shifts() == ["Di 04 09-18 09", "Cy 06 09-07 09"]


@pytest.mark.parametrize(("first_end", "last_end"), [(10, 17), (11, 18)])
def test_whole_days_leave_neither_gap_nor_overlap(load, first_end, last_end):
    text = f"Name,From,To\nAnn,2100-01-04,2100-01-{first_end}\nBo,2100-01-11,2100-01-{last_end}\n"
    assert "An end without a time" in load("oncall", f"{text}Cy,2100-01-20,2100-01-20")
    assert shifts() == ["Ann 04 00-11 00", "Bo 11 00-18 00", "Cy 20 00-21 00"]


def test_dates_and_times_may_have_columns_of_their_own(load):
    text = "Email,Start Date,Start Time,End Date,End Time\na@example.com,1/14/2020,9:00 AM,1/15/2020,12:00 AM"
    assert "Every shift in this file is over." in load("oncall", text, "--service", "inventory")
    assert shifts() == ["a@example.com 14 09-15 00"]
    assert Shift.objects.get().service.name == "inventory"


def calendar(lines):
    start = f"DTSTART:{timezone.now().year}0101T090000Z"
    return f"BEGIN:VCALENDAR\nBEGIN:VEVENT\n{start}\n{lines}\nEND:VEVENT\nEND:VCALENDAR"


@pytest.mark.parametrize(
    ("summary", "person", "role"),
    [
        ("On Call - Ann Lee - Primary", "Ann Lee", "Primary"),
        ("Ann (on-call)", "Ann", ""),
        ("On call", "a@example.com", ""),
    ],
)
def test_an_endless_calendar_is_read_to_a_stated_year(load, summary, person, role):
    text = calendar(f"DURATION:P1D\nRRULE:FREQ=YEARLY\nSUMMARY:{summary}\nATTENDEE:MAILTO:a@example.com")
    assert f"again before {timezone.now().year + 2} ends" in load(
        "oncall", text, "--team", "shop", name="feed"
    )
    found = Shift.objects.values_list("person", "role", "contact", "team__name")
    assert list(found) == [(person, role, "a@example.com", "shop")] * 3
    assert "3 unchanged" in load("oncall", text, "--team", "shop", name="feed")


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (f"{ROTA},2100-02-01,2100-02-02,,", [], "line 4: the shift names no person"),
        (f"{ROTA}Cy,2100-02-01,,,", [], "line 4: end is missing"),
        (f"{ROTA}Cy,2100-02-01 09:00,2100-02-01 09:00,,", [], "line 4: end .* is not after start"),
        (f"{ROTA}Cy,2100-02-01,2100-02-02,shpo,", [], "line 4: There is no team 'shpo'. Teams: shop"),
        (ROTA, ["--service", "web"], "There is no service 'web'. Services: inventory"),
        (HEADER, [], "found no shifts"),
        (calendar("SUMMARY:Ann"), [], "line 2: .* has no length"),
    ],
    ids=range(7),
)
def test_a_bad_schedule_loads_nothing(load, text, options, message):
    with pytest.raises(CommandError, match=message):
        load("oncall", text, *options)
    assert shifts() == []


def test_a_file_replaces_only_the_roles_that_it_names(load):
    rota = "person,role,team,start,end\n{},{},shop,2100-01-04 09:00,2100-01-11 09:00".format
    load("oncall", rota("Ann", "primary"), name="primary.csv")
    assert "Removed" not in load("oncall", rota("Bo", "secondary"), name="secondary.csv")
    assert "Removed: Bo" in load("oncall", rota("Cy", "Secondary"), name="secondary.csv")
    assert shifts() == ["Ann 04 09-11 09", "Cy 04 09-11 09"]
    load("oncall", rota("Ann", "primary"), "--prune")
    assert shifts() == ["Ann 04 09-11 09"]


def levelled(*events):
    """Each event is a summary, and the days of this January on which it starts and ends."""
    month = f"{timezone.now().year}01"
    lines = [
        f"BEGIN:VEVENT\nDTSTART:{month}{start:02}T000000Z\nDTEND:{month}{end:02}T000000Z\nSUMMARY:{summary}\nEND:VEVENT\n"
        for summary, start, end in events
    ]
    return f"BEGIN:VCALENDAR\n{''.join(lines)}END:VCALENDAR"


def test_a_higher_level_overrides_only_while_it_lasts(load):
    text = levelled(("[L0] Ann", 1, 9), ("[L2] Bo", 3, 5), ("[L10]Cy", 4, 6), ("[L2] Di", 3, 4), ("Ed", 4, 6))
    load("oncall", text, name="a.ics")
    assert shifts() == [
        "Ann 01 00-03 00",
        "Bo 03 00-04 00",
        "Di 03 00-04 00",
        "Cy 04 00-06 00",
        "Ann 06 00-09 00",
    ]
    assert "Shifts: 5 unchanged." in load("oncall", text, name="a.ics")


def test_grafanas_table_of_final_shifts_loads(load):
    header = "user_pk,user_email,user_username,shift_start,shift_end\n"
    load("oncall", f"{header}U1,ann@example.com,ann,2100-01-04T09:00:00Z,2100-01-05T09:00:00Z")
    assert Shift.objects.values_list("person", "contact").get() == ("ann", "ann@example.com")
