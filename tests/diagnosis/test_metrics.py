"""One test for each principle by which metrics count. Snapshots are plain data, so these need no server."""

from datetime import timedelta
from random import Random

import pytest

from diagnosis.detectors.metrics.excursions import rise
from diagnosis.detectors.metrics.signals import signal
from diagnosis.report import report
from diagnosis.snapshot import Seen, Series, Snapshot
from diagnosis.window import Window
from tests.diagnosis.conftest import OPENED, at

STEP = {-3: 10}


def series(name, usual, changes=(), *, start=-60, end=2, every=1, kind=None):
    """`changes` maps a minute to how many times the usual it is from then on."""
    noise, minutes = Random(name + str(usual)), range(start, end + 1, every)
    factors = [
        next((by for since, by in sorted(dict(changes).items())[::-1] if since <= m), 1) for m in minutes
    ]
    values = [usual * factor * noise.uniform(0.97, 1) for factor in factors]
    return Series(name, kind, "", [at(minute).timestamp() for minute in minutes], values)


def rank(calls=(), text="Customers complain", settled=None, **metrics):
    services = {name: Seen(name, dict(calls).get(name, []), series=its) for name, its in metrics.items()}
    window = Window(OPENED, OPENED + timedelta(minutes=2), settled)
    return report(Snapshot(window, "web", "INC-001", text, firing=True, services=services))


def named(ranking):
    return [cause.service for cause in ranking.causes if not cause.victim_of]


@pytest.mark.parametrize(
    ("name", "measures"),
    [
        *((name, "latency") for name in ("latency", "latency_p90", "p95", "request_duration_seconds")),
        *((name, "errors") for name in ("errors", "5xx", "request_error_rate")),
        *((name, "success") for name in ("availability", "success_rate", "up")),
        *((name, "saturation") for name in ("cpu", "cpu_seconds", "memory", "queue_depth")),
        *((name, "traffic") for name in ("requests", "rps")),
        *((name, "other") for name in ("memory_available", "baskets")),
    ],
)
def test_the_kind_is_read_from_the_name_unless_it_is_stated(name, measures):
    assert signal(series(name, 1)) == measures
    assert signal(series(name, 1, kind="errors")) == "errors"


@pytest.mark.parametrize(
    "shape",
    [
        series("latency", 0.03, STEP),
        series("latency", 0.03, STEP, start=-7),
        series("latency", 0.03, {-30: 10}, start=-40),
        series("latency", 0.03, {-5: 10}, start=-1440, every=5),
        series("latency", 0.03, {minute: 1.08 ** (minute + 40) for minute in range(-40, 3)}, start=-200),
        series("latency", 0.03, {-14: 10, -10: 1, **STEP}, start=-20),
    ],
    ids=["step", "minutes of history", "most of the history", "a day", "climb", "after an earlier fault"],
)
def test_a_rise_that_goes_on(shape):
    ranking = rank(web=[shape])
    assert (ranking.summary, ranking.causes[0].kind, ranking.thin) == (
        "web has become slow.",
        "latency",
        False,
    )
    assert ranking.chart.points[-1][1] == pytest.approx(shape.values[-1], rel=1e-3)


@pytest.mark.parametrize(
    "shape",
    [
        series("latency", 0.03),
        series("latency", 0.03, {-3: 0.1}),
        series("latency", 0.03, {-3: 0}),
        series("latency", 0.03, {-30: 10, -20: 1}),
        series("latency", 0.03, {minute: 1 if minute % 6 else 10 for minute in range(-60, 3)}),
        series("latency", 0.03, STEP, start=-1),
        series("requests", 100, {-3: 0.1}),
        series("errors", 5, {-3: 0}),
    ],
    ids=[
        "flat",
        "faster",
        "no requests",
        "earlier fault",
        "always spiky",
        "no history",
        "less traffic",
        "fewer errors",
    ],
)
def test_what_is_no_cause_is_no_all_clear_either_while_an_alert_fires(shape):
    ranking = rank(web=[shape])
    assert (ranking.causes, ranking.thin) == ([], True)
    assert ranking.summary.startswith("I could not find")


def test_an_earlier_fault_does_not_date_this_one():
    assert rank(web=[series("latency", 0.03, {-30: 10, -20: 1, **STEP})]).causes[0].began == at(-3)


def test_what_was_cured_just_before_is_not_this_incident():
    earlier = [series("errors", 1, {-6: 50, -1: 1})]
    assert (named(rank(web=earlier)), named(rank(web=earlier, settled=at(-1)))) == (["web"], [])


def test_a_spike_that_ended_with_the_last_incident_is_not_this_one():
    times = [at(second / 60).timestamp() for second in range(-600, 15, 15)]
    queue = [12.0 * (time == at(-1.75).timestamp()) for time in times]
    assert rise(times, queue, Window(OPENED, OPENED)).level == 12
    assert rise(times, queue, Window(OPENED, OPENED, settled=at(-1.7))) is None


@pytest.mark.parametrize(
    ("traffic", "theirs", "cause"), [({}, STEP, "billing"), ({}, {}, "web"), (STEP, {}, "web")]
)
def test_a_queue_is_the_fault_of_a_slow_service_that_it_waits_for(traffic, theirs, cause):
    web = [series("latency", 0.05, {-3: 30}), series("queue", 1, STEP), series("requests", 20, traffic)]
    ranking = rank({"web": ["billing"]}, web=web, billing=[series("latency", 0.04, theirs)])
    assert (named(ranking), ranking.thin) == ([cause], False)


def test_what_came_back_before_the_incident_is_no_cause():
    times = [at(second / 60).timestamp() for second in range(-600, 60, 15)]
    queue = [
        12.0 + place % 2 if -150 < time - OPENED.timestamp() < -60 else 0 for place, time in enumerate(times)
    ]
    assert rank(web=[Series("queue", None, "", times, queue)]).causes == []


def test_a_service_that_has_recovered_is_said_to_have():
    [cause] = rank(web=[series("latency", 0.03, {-4: 10, 1: 1})]).causes
    assert (cause.reason, cause.ongoing, cause.no_remedy) == (
        "web has become slow. It has recovered.",
        False,
        "it has recovered",
    )


@pytest.mark.parametrize(("callee_by", "cause"), [(28, "db"), (2, "web")])
def test_a_callee_explains_only_as_much_time_as_it_lost(callee_by, cause):
    ranking = rank(
        {"web": ["db"]}, web=[series("p95", 0.03, STEP)], db=[series("p95", 0.01, {-3: callee_by})]
    )
    assert named(ranking)[0] == cause
    assert ranking.path == list(dict.fromkeys(["web", cause]))


def test_of_two_slow_callees_the_busy_one_is_to_blame():
    def served(rate):
        return [series("latency", 0.03, STEP), series("requests", rate)]

    ranking = rank({"web": ["rare", "busy"]}, web=served(100), rare=served(1), busy=served(90))
    assert (named(ranking)[0], ranking.thin, ranking.victims) == ("busy", False, ["web"])


@pytest.mark.parametrize("top", [1, 100])
def test_success_that_falls_is_followed_and_outweighs_slowness_elsewhere(top):
    def failing():
        return [Series("success_rate", None, "", series("x", 1).times, [top] * 57 + [0.9 * top] * 6)]

    calls = {"web": ["pay", "ads"]}
    ranking = rank(calls, "Requests fail", web=failing(), pay=failing(), ads=[series("latency", 0.1, STEP)])
    assert (named(ranking)[0], ranking.causes[0].kind) == ("pay", "errors")


def test_an_error_series_that_first_appears_now_was_zero_before():
    assert named(rank(web=[series("requests", 50), series("errors", 4, start=-3)])) == ["web"]


@pytest.mark.parametrize(
    ("name", "kind"), [("cpu", "saturation"), ("memory", "memory"), ("disk_used", "disk")]
)
def test_saturation_gives_the_kind(name, kind):
    assert rank(web=[series("latency", 0.03, STEP), series(name, 10, STEP)]).causes[0].kind == kind


def test_an_idle_service_s_cpu_is_no_cause_for_doubling():
    busy = {name: [series("cpu", 0.5)] for name in ("web", "a", "b", "c")}
    assert rank({"web": ["idle"]}, **busy, idle=[series("cpu", 0.001, {-3: 3})]).causes == []


def test_a_metric_of_no_known_kind_counts_for_little_either_way():
    ranking = rank(web=[series("baskets", 100, {-3: 0.1})])
    assert (named(ranking), ranking.thin) == (["web"], True)


def test_series_that_stop_while_others_go_on():
    ranking = rank({"web": ["api"]}, web=[series("errors", 1, STEP)], api=[series("cpu", 1, end=-3)])
    assert ranking.causes[0].reason == "api has stopped reporting metrics."


def test_a_series_with_holes_has_not_stopped():
    whole = series("cpu", 1, end=-3)
    holed = Series("cpu", None, "", whole.times[:20] + whole.times[30:], whole.values[10:])
    assert named(rank({"web": ["api"]}, web=[series("errors", 1, STEP)], api=[holed])) == ["web"]
