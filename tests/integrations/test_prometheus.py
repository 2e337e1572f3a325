import json
from dataclasses import asdict
from datetime import UTC, datetime, timedelta

import pytest

from integrations import prometheus
from integrations.errors import IntegrationError
from integrations.series import Shift
from tests.support import monitoring
from tests.support.http import Reply, Server
from tests.support.programs import free_port

START = datetime.now(UTC).replace(second=0, microsecond=0) - timedelta(hours=2)
HISTORY = {
    'latency{service="cart"}': {minute: 0.1 if minute < 40 else 2 for minute in range(61)},
    'patchy{service="cart"}': dict.fromkeys([*range(10), *range(30, 40)], 1),
    **{f'up{{pod="{pod:02}"}}': dict.fromkeys(range(61), int(pod != 20)) for pod in range(25)},
    'up{pod="25"}': {minute: int(minute < 50) for minute in range(61)},
}


def at(minute):
    return START + timedelta(minutes=minute)


def query(text, since=START, until=None):
    return prometheus.query_range(text, since=since, until=until or at(60))


@pytest.fixture(scope="module")
def real_url(tmp_path_factory):
    """A real server with an hour of history, and a remote store that is down."""
    history = {
        name: {at(minute): value for minute, value in values.items()} for name, values in HISTORY.items()
    }
    with Server() as store:
        remote = {
            "url": store.on("/read", Reply(503)),
            "read_recent": True,
            "required_matchers": {"job": "far"},
        }
        with monitoring.prometheus(
            tmp_path_factory.mktemp("prometheus"), {"remote_read": [remote]}, history
        ) as url:
            yield f"{url}/"


@pytest.fixture(autouse=True)
def no_settings(monkeypatch):
    monkeypatch.delenv("PROMETHEUS_URL", raising=False)
    monkeypatch.delenv("PROMETHEUS_TOKEN", raising=False)


@pytest.mark.system
class TestWithARealServer:
    @pytest.fixture(autouse=True)
    def configured(self, real_url, monkeypatch, no_settings):
        monkeypatch.setenv("PROMETHEUS_URL", real_url)

    def test_a_series_has_its_points_and_its_shift(self):
        metrics = query('latency{service="cart"} + 0')
        (series,) = metrics.series
        assert series.labels == {"service": "cart"}
        assert [point.time for point in series.points] == [at(minute) for minute in range(61)]
        assert series.summary.shift == Shift(at(40), 0.1, 2)
        assert (metrics.warnings, metrics.left_out) == ((), 0)

    @pytest.mark.parametrize("seconds", [0.5, 1, 61, 3601, 86400 * 400])
    def test_any_period_gives_a_bounded_chart_that_ends_at_its_end(self, seconds):
        points = query("1", since=at(60) - timedelta(seconds=seconds)).series[0].points
        assert len(points) <= 61
        assert points[-1] == prometheus.Point(at(60), 1)

    def test_the_future_is_not_asked_about(self):
        assert query("1", until=at(600)).series[0].points[-1].time <= datetime.now(UTC)

    def test_the_odd_series_are_the_ones_kept(self):
        metrics = query("up")
        assert [series.labels["pod"] for series in metrics.series[:2]] == ["25", "20"]
        assert (len(metrics.series), metrics.left_out) == (10, 16)

    @pytest.mark.parametrize("text", ["vector(0)/0", "vector(1)/0", "-1/0"])
    def test_nan_and_infinity_never_reach_json(self, text):
        metrics = query(text)
        json.dumps(asdict(metrics), allow_nan=False, default=str)
        assert metrics.series[0].summary is None
        assert "NaN" in metrics.warnings[0]

    def test_a_gap_and_an_early_end_are_shown(self):
        metrics = query("patchy")
        assert [point.value for point in metrics.series[0].points].count(None) == 1
        assert "gaps" in metrics.warnings[0]
        assert "not current" in metrics.warnings[1]

    def test_no_match_is_not_zero(self):
        metrics = query("nothing")
        assert metrics.series == ()
        assert "not the same as zero" in metrics.warnings[0]

    def test_a_failed_remote_read_is_an_error_or_with_some_data_a_warning(self):
        with pytest.raises(IntegrationError, match=r"no data.*503"):
            query('up{job="far"}')
        assert "503" in query('up{job="far"} or latency').warnings[0]

    @pytest.mark.parametrize(
        ("text", "message"),
        [
            ("up{", "parse error"),
            ("up + on() up", "duplicate series"),
            ('"x"', "string"),
            ("up[5m]", "range vector"),
        ],
    )
    def test_a_bad_query_gets_the_servers_reason_and_no_retry(self, text, message):
        with pytest.raises(IntegrationError, match=message) as error:
            query(text)
        assert not error.value.retryable

    def test_too_large_an_answer_says_how_to_narrow_it(self, monkeypatch):
        monkeypatch.setattr(prometheus, "MAX_BODY", 1000)
        with pytest.raises(IntegrationError, match="too many series"):
            query("up")

    def test_check_runs_a_query(self, real_url, monkeypatch):
        assert "answers queries" in prometheus.check()
        monkeypatch.setenv("PROMETHEUS_URL", f"{real_url}wrong")
        with pytest.raises(IntegrationError, match=r"PROMETHEUS_URL.*404"):
            prometheus.check()


class TestWithAScriptedServer:
    @pytest.fixture(autouse=True)
    def configured(self, monkeypatch, no_settings):
        with Server() as self.server:
            monkeypatch.setenv("PROMETHEUS_URL", self.server.url)
            yield

    def test_the_token_is_sent_and_named_when_refused(self, monkeypatch):
        monkeypatch.setenv("PROMETHEUS_TOKEN", "hunter2\n")
        self.server.on("*", Reply(401, "hunter2 is wrong"))
        with pytest.raises(IntegrationError, match="PROMETHEUS_TOKEN") as error:
            prometheus.check()
        assert self.server.requests[0].headers["Authorization"] == "Bearer hunter2"
        assert "hunter2" not in str(error.value)

    def test_mimir_is_told_the_tenant_and_a_refusal_names_the_setting(self, monkeypatch):
        self.server.on("*", Reply(401, "no org id"))
        with pytest.raises(IntegrationError, match="PROMETHEUS_TENANT"):
            prometheus.check()
        monkeypatch.setenv("PROMETHEUS_TENANT", "shop|billing")
        with pytest.raises(IntegrationError):
            prometheus.check()
        assert [each.headers.get("X-Scope-OrgID") for each in self.server.requests] == [None, "shop|billing"]

    def test_a_partial_answer_from_victoriametrics_is_never_taken_for_a_whole_one(self):
        partial = {"status": "success", "isPartial": True}
        self.server.on("*", Reply(json={**partial, "data": {"result": []}}))
        with pytest.raises(IntegrationError, match="data is missing"):
            query("up")
        self.server.on(
            "*", Reply(json={**partial, "data": {"result": [{"metric": {}, "values": [[1, "1"]]}]}})
        )
        assert "data is missing" in query("up").warnings[0]

    @pytest.mark.parametrize(
        ("reply", "retryable"),
        [
            (Reply(502, "Bad gateway"), True),
            (Reply(503, json={"status": "error", "errorType": "timeout", "error": "too slow"}), False),
            (Reply(body="<html>Sign in</html>"), False),
            (Reply(json={"status": "success", "data": {"result": [1, "x"]}}), False),
        ],
    )
    def test_only_a_passing_failure_is_worth_a_retry(self, reply, retryable):
        self.server.on("*", reply)
        with pytest.raises(IntegrationError) as error:
            query("up")
        assert error.value.retryable is retryable

    def test_native_histograms_and_hints_are_explained(self):
        data = {"result": [{"metric": {}, "histograms": [[1, {}]]}]}
        self.server.on("*", Reply(json={"status": "success", "data": data, "infos": ["not a counter"]}))
        assert query("up").warnings == (
            "not a counter",
            "1 of 1 series are histograms; use histogram_quantile(…).",
        )


def test_an_unset_or_dead_server_names_the_setting(monkeypatch):
    with pytest.raises(IntegrationError, match="Set PROMETHEUS_URL"):
        query("up")
    monkeypatch.setenv("PROMETHEUS_URL", f"http://127.0.0.1:{free_port()}")
    with pytest.raises(IntegrationError, match=r"refused.*PROMETHEUS_URL") as error:
        query("up")
    assert error.value.retryable


@pytest.mark.parametrize(
    ("text", "since", "message"),
    [
        (" ", START, "PromQL"),
        ("x" * 4001, START, "PromQL"),
        ("up", at(61), "before"),
        ("up", START.replace(tzinfo=None), "zone"),
    ],
    ids=["blank", "long", "backwards", "naive"],
)
def test_bad_input_is_refused_before_any_request(text, since, message):
    with pytest.raises(IntegrationError, match=message):
        query(text, since=since)
