"""Through the API, whose filters are the page's. test_databases.py repeats these on PostgreSQL."""

from datetime import UTC, datetime

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from accounts import actions
from audit import queries
from audit.models import Entry
from tests.audit.support import audit, write
from tests.support import factories

LOG = [
    (1, "proposal.created", "erin", {"service": "checkout", "incident": "INC-002", "proposal": 1}),
    (
        3,
        "proposal.approved",
        "Ada",
        {"service": "checkout", "proposal": 1, "rationale": 'Pool at 100%, "café"'},
    ),
    (
        2,
        "action.succeeded",
        "system:executor",
        {"service": "checkout", "proposal": 1},
    ),  # a clock stepped back
    (4, "proposals.other", "erin", {"service": "search", "incident": "INC-1200", "path": "C:\\temp"}),
]


@pytest.fixture
def api(auditor, monkeypatch):
    with monkeypatch.context() as patch:
        for day, event, actor, more in LOG:
            patch.setattr("django.utils.timezone.now", lambda day=day: datetime(2020, 1, day, tzinfo=UTC))
            write(event=event, actor=actor, target=more["service"], **more)
    return factories.api(auditor)  # whose token is entry 5


def test_each_filter(api):
    for query, expected in [
        ({}, [5, 4, 3, 2, 1]),
        ({"actor": " ADA "}, [2]),
        ({"actor": "ad"}, []),
        ({"service": "Checkout", "actor": "erin"}, [1]),
        ({"target": "search"}, [4]),
        ({"incident": "inc-2"}, [1]),
        ({"incident": "INC-1200"}, [4]),
        ({"incident": "none"}, []),
        ({"proposal": 1}, [3, 2, 1]),
        ({"proposal": 10**30}, []),
        ({"event": "proposal.approved"}, [2]),
        ({"event": "proposal"}, [2, 1]),
        ({"event": "action, proposal.created"}, [3, 1]),
        ({"since": "2020-01-03"}, [5, 4, 2]),
        ({"until": "2020-01-02"}, [3, 1]),
        ({"q": '"pool at 100%" checkout'}, [2]),
        ({"q": "“Pool at”"}, [2]),
        ({"q": "'Pool at'"}, [2]),
        ({"q": '"at pool"'}, []),
        ({"until": "2020-01-02", "after": 3}, [1]),
        ({"since": "2020-01-02T01:00+01:00", "until": "2020-01-03T00:00Z"}, [3, 2]),
        ({"since": "2999-01-01"}, []),
        ({"until": "1999-01-01"}, []),
        ({"q": "POOL checkout"}, [2]),
        ({"q": "pool search"}, []),
        ({"q": '"café"'}, [2]),
        ({"q": "%"}, [2]),
        ({"q": "C:\\temp"}, [4]),
        ({"q": "' OR 1=1 --"}, []),
    ]:
        assert [entry["seq"] for entry in api.get("/api/v1/audit/", query).json()["results"]] == expected, (
            query
        )


def test_a_bad_filter_is_named(api):
    for name, value in [
        ("since", "last week"),
        ("since", "0001-01-01T00:00+05:00"),
        ("until", "9999-12-31T23:59-05:00"),
        ("proposal", "one"),
        ("actor", "\0"),
        ("q", "x" * 301),
        ("after", "x"),
    ]:
        answer = api.get("/api/v1/audit/", {name: value})
        assert (answer.status_code, answer.json()["detail"].split(":")[0]) == (400, name)


def test_an_entry_has_the_documented_fields(api):
    [entry] = api.get("/api/v1/audit/?event=proposal.approved").json()["results"]
    assert (
        entry.items()
        >= {"seq": 2, "time": "2020-01-03T00:00:00Z", "actor": "Ada", "target": "checkout"}.items()
    )
    assert entry["data"] == {"rationale": 'Pool at 100%, "café"'}


def test_pages_hold_every_entry_once_while_the_log_grows(api):
    write(120)
    url, seen = "/api/v1/audit/?event=test&until=2999-01-01", []
    while url:
        page = api.get(url).json()
        url, seen = page["next"], seen + [entry["seq"] for entry in page["results"]]
        write()
    assert seen == list(range(125, 5, -1))


def test_a_longer_list_takes_no_more_queries(api, auditor):
    def count(client, url):
        client.get(url)  # a token's first use is noted
        with CaptureQueriesContext(connection) as made:
            assert client.get(url).status_code == 200
        return len(made)

    entry_points = [(api, "/api/v1/audit/"), (factories.browser(auditor), "/audit/")]
    few = [count(*entry_point) for entry_point in entry_points]
    write(60, proposal=1)
    assert [count(*entry_point) for entry_point in entry_points] == few


@pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL plans by the table's size")
def test_a_filter_reads_an_index_in_the_order_of_the_list(api):
    given = {
        "actor": "erin",
        "event": "action",
        "service": "search",
        "incident": "2",
        "target": "x",
        "proposal": 1,
    }
    for name, value in [*given.items(), ("since", "2020-01-02"), ("until", "2020-01-02")]:
        plan = queries.EntryFilter({name: value}, Entry.objects.all()).qs.order_by("-seq")[:50].explain()
        assert "SEARCH" in plan, name
        assert "TEMP B-TREE" not in plan, name


@pytest.mark.parametrize(
    ("until", "found"),
    [
        *((same, True) for same in ("2020-01-02", "20200102", "2020-01-02T23", "2020-01-02T23:59")),
        *((same, True) for same in ("2020-01-02 23:59:30", "2020-01-03T00:59+01:00", "Jan 02 2020")),
        *((early, False) for early in ("2020-01-01", "2020-01-02T22", "2020-01-02T23:58")),
        *((early, False) for early in ("2020-01-02T23:59:29Z", "2020-01-02T23:59:30.4")),
    ],
)
def test_until_takes_in_all_of_what_was_typed(auditor, monkeypatch, until, found):
    for moment in ("2020-01-02T23:59:30.5Z", "2020-01-03T00:00Z"):
        with monkeypatch.context() as patch:
            patch.setattr("django.utils.timezone.now", lambda moment=moment: datetime.fromisoformat(moment))
            write(target=f"at-{moment[:10]}")
    api, browser = factories.api(auditor), factories.browser(auditor)
    answers = [
        api.get("/api/v1/audit/", {"until": until}).text,
        browser.get("/audit/", {"until": until}).text,
        api.get("/api/v1/audit/export/csv/", {"until": until}).getvalue().decode(),
        audit("export", "--until", until),
    ]
    assert [("at-2020-01-02" in text, "at-2020-01-03" in text) for text in answers] == [(found, False)] * 4


def test_who_disabled_a_person_can_be_searched_in_entries_with_and_without_words(auditor, engineer):
    active, disabled = ({"active": one, "roles": ["engineer"], "teams": []} for one in (True, False))
    write(event="user.changed", actor="earlier", target="erin", before=active, after=disabled)
    write(event="user.changed", actor="undoer", target="erin", before=disabled, after=active)
    actions.set_active(engineer, False, actor="later")
    found = factories.api(auditor).get("/api/v1/audit/", {"q": "disabled erin"}).json()["results"]
    assert [entry["actor"] for entry in found] == ["later", "earlier"]
    assert factories.browser(auditor).get("/audit/").text.count(">disabled</span>") == 2
