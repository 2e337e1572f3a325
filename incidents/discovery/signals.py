"""The golden signals' queries, for the metric names that common libraries and exporters use."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

WINDOW = "2m"

# In each list of names, the likeliest comes first. These are histograms or summaries, without their suffix.
DURATIONS = (
    r"(\w+_)?http_server_(request_duration_seconds|requests_seconds|duration_(milli)?seconds)",
    r"(\w+_)?http_(requests?_|response_)?((duration|latency|time)_)?(seconds|milliseconds|ms)",
    r"django_http_requests_latency_seconds_by_view_method",
    r"grpc_server_handling_seconds|rpc_server_duration_(milli)?seconds",
    r"(\w+_)?(requests?|response)_(duration|latency|time)(_(seconds|milliseconds|ms))?",
)
COUNTERS = (
    r"(\w+_)?http_(server_)?(requests?|responses)(_received|_count)?_total",
    r"django_http_responses_total_by_status_total",
    r"grpc_server_handled_total",
    r"(\w+_)?requests?(_count)?_total",
)
# A service's calls to others, and the scrapes of it, say nothing of how it serves its users.
NOT_SERVED = re.compile(r"(^|_)(client|outgoing|outbound|upstream|promhttp|exporter|scrape|sd)_")
EXPORTER_UP = r"(pg|mysql|redis|mongodb|memcached|nginx|haproxy|apache|rabbitmq)_up"
RATE, SUM = f"sum(rate(%s[{WINDOW}]))", "sum(%s)"
# Each signal's metric names, with the query to make of each.
GAUGES = {
    "cpu": {
        "container_cpu_usage_seconds_total": RATE,
        "process_cpu_seconds_total": RATE,
        "process_cpu_usage|jvm_cpu_recent_utilization_ratio": SUM,
    },
    "memory": {
        "container_memory_working_set_bytes": SUM,
        "redis_memory_used_bytes": SUM,
        "process_resident_memory_bytes": SUM,
        "jvm_memory_used_bytes": SUM,
    },
    "availability": dict.fromkeys([EXPORTER_UP, "probe_success", "up"], "avg(%s)"),
}
NODE = "node_cpu_seconds_total", "node_memory_MemAvailable_bytes"

STATUS_LABELS = (
    *("code", "status_code", "status", "http_response_status_code", "http_status_code", "http_status"),
    *("response_code", "statusCode", "grpc_code", "outcome", "result"),
)
# By what a label's values look like, those that mean a failure of the server.
FAILURES = {
    r"[1-5][0-9xX]{2}": "5..",
    r"(?i)ok|success|error|fail(ed|ure)?|server_error": "(?i)error|fail(ed|ure)?|server_error",
}
GRPC_FAILURES = "Unknown|DeadlineExceeded|Unimplemented|Internal|Unavailable|DataLoss"

_WANTED = re.compile(
    "|".join(
        [
            *(f"(?:{name})_(?:bucket|count)" for name in DURATIONS),
            *COUNTERS,
            *NODE,
            *(name for names in GAUGES.values() for name in names),
        ]
    )
)


def is_wanted(metric: str) -> bool:
    return bool(_WANTED.fullmatch(metric)) and not NOT_SERVED.search(metric)


def matcher(label: str, value: str, operator: str = "=") -> str:
    return f"{label}{operator}{json.dumps(value, ensure_ascii=False)}"


@dataclass
class Metric:
    """One metric of one service."""

    name: str
    matchers: tuple[str, ...]
    statuses: set[tuple[str, str]] = field(default_factory=set)  # labels, with the values seen

    def selector(self, *more: str, name: str = "") -> str:
        return f"{name or self.name}{{{','.join([*self.matchers, *more])}}}"

    def failures(self) -> str:
        """The matcher of its failed requests, if it has a label for that."""
        for label in STATUS_LABELS:
            values = [value for name, value in self.statuses if name == label]
            if values and label == "grpc_code":
                return matcher(label, GRPC_FAILURES, "=~")
            for looks, failed in FAILURES.items():
                if any(re.fullmatch(looks, value) for value in values):
                    return matcher(label, failed, "=~")
        return ""


def queries(metrics: Mapping[str, Metric]) -> dict[str, str]:
    """Named so that diagnosis can tell each one's kind."""
    found = {**_latency(metrics), **_traffic(metrics)}
    if NODE[0] in metrics:
        found["cpu"] = f"1 - avg(rate({metrics[NODE[0]].selector(matcher('mode', 'idle'))}[{WINDOW}]))"
    if free := metrics.get(NODE[1]):
        total = free.selector(name="node_memory_MemTotal_bytes")
        found["memory"] = f"1 - sum({free.selector()}) / sum({total})"
    if any(_matching(metrics, EXPORTER_UP)):  # the process is then the exporter, and not the service
        metrics = {name: metric for name, metric in metrics.items() if not name.startswith("process_")}
    for signal, options in GAUGES.items():
        for names, query in options.items():
            for metric in _matching(metrics, names):
                found.setdefault(signal, query % metric.selector())
    return found


def _matching(metrics: Mapping[str, Metric], *patterns: str, suffix: str = "") -> Iterator[Metric]:
    for pattern in patterns:
        for name in sorted(metrics, key=lambda name: (len(name), name)):
            if re.fullmatch(f"(?:{pattern}){suffix}", name):
                yield metrics[name]


def _latency(metrics: Mapping[str, Metric]) -> dict[str, str]:
    for metric in _matching(metrics, *DURATIONS, suffix="_bucket"):
        buckets = f"sum by (le) (rate({metric.selector()}[{WINDOW}]))"
        return {"latency_p95": f"histogram_quantile(0.95, {buckets}){_to_seconds(metric)}"}
    for metric in _matching(metrics, *DURATIONS, suffix="_count"):  # with no buckets, there is only the mean
        total = metric.selector(name=f"{metric.name.removesuffix('_count')}_sum")
        return {"latency": f"{RATE % total} / {RATE % metric.selector()}{_to_seconds(metric)}"}
    return {}


def _to_seconds(metric: Metric) -> str:
    return " / 1000" if re.search("_(milliseconds|ms)_[a-z]+$", metric.name) else ""


def _traffic(metrics: Mapping[str, Metric]) -> dict[str, str]:
    counters = [*_matching(metrics, *COUNTERS), *_matching(metrics, *DURATIONS, suffix="_count")]
    for metric in counters:
        if failures := metric.failures():
            everything, failed = RATE % metric.selector(), RATE % metric.selector(failures)
            # Until a request fails there is no series of failures, which must read as none.
            return {"errors": f"({failed} or 0 * {everything}) / {everything}", "requests": everything}
    return {"requests": RATE % counters[0].selector()} if counters else {}
