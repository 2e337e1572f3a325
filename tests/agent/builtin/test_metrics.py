"""`query_metrics` against a real Prometheus, and the chart of its result."""

from datetime import UTC, datetime, timedelta
from functools import partial

import pytest

from core.web.charts import line_chart
from incidents.models import Service
from tests.support import factories, monitoring
from tests.support.http import Reply, Server
from tests.support.models import call
from tests.support.reads import reader

pytestmark = pytest.mark.system

START = datetime.now(UTC).replace(second=0, microsecond=0) - timedelta(hours=2)
MINUTES = [START + timedelta(minutes=minute) for minute in range(61)]
HOUR = {"since": MINUTES[0].isoformat(), "until": MINUTES[-1].isoformat()}
HISTORY = {
    'latency{service="cart",zone="<b>"}': {time: 0.1 if time < MINUTES[40] else 2 for time in MINUTES},
    **{f'busy{{pod="{pod}"}}': dict.fromkeys(MINUTES, 123456.789 + pod) for pod in range(12)},
}


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with monitoring.prometheus(tmp_path_factory.mktemp("prometheus"), {}, HISTORY) as url:
        yield url


@pytest.fixture
def query(url, engineer, monkeypatch):
    monkeypatch.setenv("PROMETHEUS_URL", url)
    factories.service("cart", metrics={"latency": 'latency{service="cart"}', "broken": "rate("})
    return partial(reader(engineer), "query_metrics", **HOUR)


def test_named_queries_are_summarised_and_charted_and_a_bad_one_spoils_nothing(query):
    found = query(service="cart")
    metrics = {metric["name"]: metric for metric in found["metrics"]}
    [line] = metrics["latency"]["series"]
    assert (line["first"], line["last"], line["max"]) == (0.1, 2, 2)
    assert line["shift"] == {"at": f"{MINUTES[40]:%FT%TZ}", "before": 0.1, "after": 2}
    assert "parse error" in metrics["broken"]["failed"]
    assert found["card"].count('<path class="line"') == 1
    assert "390.0,92.3 400.0,3.0" in found["card"]
    assert "&lt;b&gt;" in found["card"]


def test_the_model_gets_the_summary_and_the_person_the_points(query, chat, model):
    model.will(call("query_metrics", service="cart", query="latency", **HOUR))
    chat.say("How slow is the cart?")
    assert "shift" in str(model.tool_results())
    assert "points" not in str(model.tool_results())
    assert len(chat.calls[0]["result"]["metrics"][0]["series"][0]["_points"]) == 61


def test_the_period_is_the_last_hour_by_default(query):
    found = query(query="vector(1)", since=None, until=None)
    since, until = (datetime.fromisoformat(found[name]) for name in ("since", "until"))
    assert (until - since, until > MINUTES[-1]) == (timedelta(hours=1), True)


def test_no_data_is_not_shown_as_zero(query):
    assert "not the same as zero" in query(query="absent_metric")["card"]
    assert query(query="0/0")["metrics"][0]["series"][0]["last"] is None


def test_the_largest_result_is_whole_and_says_what_it_left_out(query):
    factories.service("farm", metrics={f"q{number}": "busy / 7" for number in range(7)})
    found = query(service="farm")
    assert [(len(one["series"]), one["series_left_out"]) for one in found["metrics"]] == [(10, 2)] * 6
    assert "Not queried: q6" in found["card"]


def test_promql_is_only_for_those_who_see_every_service(query, admin):
    factories.service("vault", owner="security", restricted=True, metrics={"busy": "busy"})
    assert query(service="cart", query="busy")["code"] == "policy_denied"
    assert query(service="vault")["code"] == "not_found"
    assert query(service="cart", query="latency")["metrics"][0]["series"]
    member = factories.user("sam", "engineer", teams=["security"])
    assert reader(member)("query_metrics", query="busy", **HOUR)["metrics"][0]["series"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({}, "Give a service"),
        ({"service": "bare"}, "no named queries"),
        ({"query": "rate("}, "parse error"),
        ({"query": "1", "since": MINUTES[-1].isoformat()}, "before `until`"),
    ],
)
def test_a_bad_request_says_why(query, arguments, cause):
    factories.service("bare")
    assert cause in query(**arguments)["detail"]


def test_a_server_that_is_away_fails_the_read_without_trying_each_query(query, monkeypatch, settings):
    settings.AGENT_MAX_RETRIES = 0
    with Server() as server:
        monkeypatch.setenv(
            "PROMETHEUS_URL", server.on("/api/v1/query_range", Reply(503)).partition("/api")[0]
        )
        assert "503" in query(service="cart")["detail"]
        assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("points", "path"),
    [
        ([(0, 1), (5, None), (10, 2)], "M0.0,50.0h0M600.0,3.0h0"),
        ([(0, 0), (10, 0)], "M0.0,97.0 600.0,97.0h0"),
        ([(0, -1.7e308), (10, 1.7e308)], "M0.0,97.0 600.0,3.0h0"),
    ],
)
def test_a_chart_breaks_at_gaps_and_fits_any_values(points, path):
    assert f'd="{path}"' in line_chart([points], span=10, label="Chart")


def test_an_incidents_charts_mark_its_services_changes(query, engineer):
    cart = Service.objects.get(name="cart")
    factories.incident(cart, opened_at=MINUTES[30], status="resolved", resolved_at=MINUTES[45])
    cart.changes.create(kind="deploy", version="v2", time=MINUTES[39])
    assert ">deploy v2</text>" in factories.browser(engineer).get("/incidents/INC-001/metrics/").text
