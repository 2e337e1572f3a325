import pytest
from django.core.management import CommandError

from incidents.discovery.draft import Draft, Found
from integrations import prometheus
from tests.support.http import Reply

ODD = r'job="Odd \"one\"\\é"'
COUNTERS = {
    'http_requests_total{job="cart",code="200"}': 9,
    'http_requests_total{job="cart",code="503"}': 1,
    'http_request_duration_seconds_bucket{job="cart",le="0.2"}': 10,
    'http_request_duration_seconds_bucket{job="cart",le="+Inf"}': 10,
    'http_client_requests_total{job="cart",code="500"}': 50,
    'process_cpu_seconds_total{job="cart"}': 0.5,
    'http_server_requests_seconds_count{job="pods",app="java",namespace="a",status="200"}': 4,
    'http_server_requests_seconds_sum{job="pods",app="java",namespace="a",status="200"}': 1,
    'grpc_server_handled_total{job="pods",app="java",namespace="b",grpc_code="NotFound"}': 3,
    'grpc_server_handled_total{job="pods",app="java",namespace="b",grpc_code="Internal"}': 1,
    'shop_requests_total{job="both",service="left",result="ok"}': 1,
    'shop_requests_total{job="both",service="left",result="error"}': 1,
    'shop_requests_total{job="both",service="right"}': 7,
    'shop_requests_total{job="twice",service="right"}': 7,
    'request_latency_ms_bucket{job="both",service="right",le="100"}': 7,
    'request_latency_ms_bucket{job="both",service="right",le="+Inf"}': 7,
    'process_cpu_seconds_total{job="db"}': 0.1,
    'node_cpu_seconds_total{job="node",mode="idle"}': 0.75,
}
GAUGES = {
    'up{job="cart",team="Shop: EU",instance="a"}': 1,
    'up{job="cart",team="Shop: EU",instance="b"}': 0,
    'process_resident_memory_bytes{job="cart"}': 64,
    'up{job="pods",app="java",namespace="a"}': 1,
    'up{job="twice",service="right"}': 1,
    'up{job="db"}': 1,
    'pg_up{job="db"}': 0,
    'node_memory_MemAvailable_bytes{job="node"}': 1,
    'node_memory_MemTotal_bytes{job="node"}': 10,
    f"up{{{ODD}}}": 1,
}


@pytest.mark.system
def test_a_draft_has_the_right_values_and_passes_doctor(db, discover, scraped):
    now = scraped(COUNTERS, GAUGES)

    def value(query):
        (series,) = prometheus.ask("query", query=query, time=now)["data"]["result"]
        return round(float(series["value"][1]), 3)

    draft = discover("prometheus")
    values = {
        name: {signal: value(query) for signal, query in entry["metrics"].items()}
        for name, entry in draft.services.items()
    }
    assert values == {
        "cart": {
            "latency_p95": 0.19,
            "errors": 0.1,
            "requests": 10,
            "cpu": 0.5,
            "memory": 64,
            "availability": 0.5,
        },
        "java.a": {"latency": 0.25, "errors": 0, "requests": 4, "availability": 1},
        "java.b": {"errors": 0.25, "requests": 4},
        "left": {"errors": 0.5, "requests": 2},
        "right": {"latency_p95": 0.095, "requests": 7, "availability": 1},
        "db": {"availability": 0},
        "node": {"cpu": 0.25, "memory": 0.9},
        "odd-one": {"availability": 1},
    }
    assert draft.services["cart"]["owner"] == "Shop: EU"
    assert draft.doctor() == {f"metrics of {name}": "ok" for name in values}
    assert list(discover("prometheus", "--label", "service").services) == ["left", "right"]
    with pytest.raises(CommandError, match="no request metrics with the label `colour`"):
        discover("prometheus", "--label", "colour")


def test_a_partial_or_strange_answer_is_reported(discover, server, monkeypatch):
    monkeypatch.setenv("PROMETHEUS_URL", server.url)
    server.on("/api/v1/label/__name__/values", Reply(json={"status": "success", "data": ["up"]}))
    partial = {"status": "success", "isPartial": True, "data": {"result": [{"metric": {"job": "a"}}]}}
    server.on("/api/v1/query", Reply(json=partial), Reply(json={"status": "success", "data": []}))
    assert "The draft may lack something" in discover("prometheus").notes
    with pytest.raises(CommandError, match="a form that Seconder cannot read"):
        discover("prometheus")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["prometheus"], "Set PROMETHEUS_URL"),
        (["prometheus", "--label", "a) or b"], "is not a label's name"),
        (["prometheus", "--context", "a"], "--context is for discovering from kubernetes"),
        (["kubernetes", "--namespace", "a/b"], "is not a namespace's name"),
    ],
)
def test_a_wrong_call_says_why(discover, arguments, message):
    with pytest.raises(CommandError, match=message):
        discover(*arguments)


def test_no_two_services_get_one_name():
    names = ["A b", "a-b", "a-b-2", "x" * 101, "x" * 102, "日本"]
    text = Draft([Found(name, ("",), {}) for name in names]).text()
    expected = ["a-b", "a-b-2", "a-b-3", "service", "x" * 90 + "-2", "x" * 100]
    assert [line.removeprefix("- name: ") for line in text.splitlines()[3:]] == expected
