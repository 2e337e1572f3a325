import re
from datetime import timedelta
from html import unescape

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from approvals import decisions
from core.templatetags.ui import duration
from diagnosis.models import RecordedCause
from reports import report
from tests.approvals.faults import reconfigure
from tests.support import factories
from tests.support.target import RATIONALE, Target, propose_resolving, propose_restart, sign, watch

MINUTE = timedelta(minutes=1)


def read(person, query=""):
    page = factories.browser(person).get(f"/report/{query}").text
    return " ".join(unescape(re.sub("<[^>]+>", "", page.replace("</td>", "|"))).split())


def resolved(minutes, *, days_ago=1, **fields):
    end = timezone.now() - timedelta(days=days_ago)
    factories.incident(status="resolved", opened_at=end - minutes * MINUTE, resolved_at=end, **fields)


def test_an_empty_report_says_so(engineer):
    page = read(engineer)
    for said in ("No proposal was approved", "No incident was resolved", "No action ran"):
        assert said in page


def test_recorded_causes_show_how_often_the_finding_was_right(engineer):
    db, vault = factories.service("db"), factories.service("vault", owner="security", restricted=True)
    for service, right in [(db, True), (db, False), (db, None), (None, None), (vault, True)]:
        RecordedCause.objects.create(
            incident=factories.incident(), service=service, found_right=right, author=engineer
        )
    page = read(engineer)
    assert ("db3|1 of 2|" in page, "None of ours1|No finding|" in page, "vault" in page) == (
        True,
        True,
        False,
    )


def test_time_to_approve_runs_to_the_last_signature_and_counts_the_rest_apart(
    engineer, approver, second, tmp_path, clock
):
    Target(tmp_path, "two", approval={"quorum": 2}).create()
    Target(tmp_path, "alone", approval={"break_glass": True}).create()
    Target(tmp_path, "half", approval={"quorum": 2}).create()
    Target(tmp_path, "refused").create()
    factories.incident()
    two, alone, half, refused = (
        propose_restart(engineer, name) for name in ("two", "alone", "half", "refused")
    )
    resolving = propose_resolving(engineer)
    clock.advance(300)
    for proposal in (two, half, resolving):
        sign(approver, proposal)
    decisions.break_glass(alone.pk, user=engineer, rationale=RATIONALE, digest=alone.digest)
    decisions.reject(refused.pk, user=approver, rationale=RATIONALE)
    clock.advance(900)
    sign(second, two)
    found = report.build(engineer, 7)
    assert [time // MINUTE for time in found.to_approve.times] == [5, 20]
    assert found.not_timed == {"pending": 1, "rejected": 1, "break-glass or self-approved": 1}
    page = read(engineer)
    assert "Only 2 proposals: too few for a median" in page
    assert "Not timed: 1 rejected, 1 pending, 1 break-glass or self-approved." in page


def test_only_a_watched_recovery_counts_as_help(engineer, approver, tmp_path, workers, clock):
    cured = Target(tmp_path, "cured", approval={"cooldown_s": 0}).create()
    Target(tmp_path, "stuck", cured=False).create()
    reconfigure(Target(tmp_path, "blind").create().service, health=None)
    for name in ("cured", "cured", "stuck", "blind"):  # the second time, it was well already
        sign(approver, propose_restart(engineer, name))
        watch(workers, clock, 10)
    assert cured.restarts == 2
    rows = "cured 1 of 2| 0| 1| Restart service blind 0 of 1| 0| 1| Restart service stuck 0 of 1| 1| 0|"
    assert rows in read(engineer)


def test_time_to_resolve(engineer):
    for minutes in range(1, 21):
        resolved(minutes * 10, severity="SEV1" if minutes < 3 else "SEV2")
    resolved(60 * 24 * 3, days_ago=31)
    factories.incident(status="resolved")  # loaded without a time
    factories.incident()
    page = read(engineer)
    assert "1 h 45 min The median of 20 incidents. Nine in ten took 3 h or less." in page
    assert "The longest took 3 h 20 min" in page
    assert "under 15 min 1 15 min to 1 h 4 1 h to 4 h 15 4 h to 1 d 0 1 d or more 0" in page
    assert "SEV1 10 min, 20 min SEV2 1 h 55 min, the median of 18" in page
    assert "Not timed: 1 still open" in page
    assert "The longest took 3 d" in read(engineer, "?days=90")


@pytest.mark.parametrize(("count", "median", "p90"), [(4, None, None), (5, 3, None), (19, 10, None)])
def test_too_few_give_no_median_or_percentile(count, median, p90):
    spread = report.Durations([MINUTE * number for number in range(1, count + 1)], [])
    assert (spread.median, spread.p90) == (median and median * MINUTE, p90)


def test_it_counts_only_what_the_viewer_may_see(engineer, admin, tmp_path, workers, clock):
    vault = Target(tmp_path, "vault", owner="bank", restricted=True).create().service
    asker, signer = (factories.user(role, role, teams=["bank"]) for role in ("engineer", "approver"))
    empty = read(engineer)
    sign(signer, propose_restart(asker, "vault"))
    watch(workers, clock, 10)
    resolved(7, service=vault)
    factories.incident(vault)
    assert read(engineer).partition("may see")[2] == empty.partition("may see")[2]
    for person in (asker, admin):
        page = read(person)
        assert "vault 1 of 1" in page
        assert "7 min Only 1 incident" in page


def test_its_cost_is_bounded_and_it_says_what_it_left_out(engineer, approver, tmp_path, workers, monkeypatch):
    monkeypatch.setattr(report, "MAX_ROWS", 2)
    monkeypatch.setattr(report, "MAX_ACTIONS", 1)
    for age in (1, 2, 3):
        resolved(age, days_ago=age)
        factories.incident()
        sign(approver, propose_restart(engineer, Target(tmp_path, f"service{age}").create().name))
    workers.drain()
    with CaptureQueriesContext(connection) as queries:
        found = report.build(engineer, 7)
    assert ["LIMIT 3" in query["sql"] for query in queries] == [True] * 6
    assert found.to_resolve.times == [MINUTE, 2 * MINUTE]
    page = read(engineer)
    for said in ("more than 2 proposals", "more than 2 incidents", "more than 2 still open", "1 more, which"):
        assert said in page


@pytest.mark.parametrize("days", ["0", "", "x", "9" * 30])
def test_an_unknown_period_is_refused(engineer, days):
    assert "Use one of 7, 30, 90, 365" in read(engineer, f"?days={days}")


@pytest.mark.parametrize(
    ("seconds", "shown"),
    [(-1, "0 s"), (59.6, "1 min"), (61, "1 min 1 s"), (3605, "1 h"), (90061, "1 d 1 h")],
)
def test_durations(seconds, shown):
    assert duration(timedelta(seconds=seconds)) == shown
