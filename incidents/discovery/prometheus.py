"""Services as Prometheus knows them, by their series' labels."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from incidents.discovery import signals
from incidents.discovery.draft import OWNER_KEYS, Draft, Found, labelled
from incidents.discovery.signals import Metric, matcher
from integrations import prometheus
from integrations.errors import IntegrationError
from integrations.excerpts import one_line

# One job may scrape many services. These labels then tell them apart, the likeliest first.
SERVICE_LABELS = ("service", "service_name", "app", "app_kubernetes_io_name", "application")
LOOK_BACK = "1h"

Labels = Mapping[str, str]
Series = tuple[str, Labels]  # a metric's name, and the labels that matter here


def discover(label: str = "") -> Draft:
    draft = Draft()
    series = survey(draft, *filter(None, [label]), containers=False)
    draft.services = services(series, label)
    if not draft.services:
        wanted = f"the label `{label}`" if label else "a `job` or `service` label"
        raise IntegrationError(
            f"In the last hour, Prometheus has no `up` and no request metrics with {wanted}."
        )
    return draft


def survey(draft: Draft, *more_labels: str, containers: bool) -> list[Series]:
    """The recent series of each metric that gives a golden signal."""
    labels = ("job", "namespace", *SERVICE_LABELS, *OWNER_KEYS, *signals.STATUS_LABELS, *more_labels)
    by = ", ".join(dict.fromkeys(labels))
    found: list[Series] = []
    try:
        replies = [prometheus.ask("label/__name__/values")]
        for name in filter(signals.is_wanted, replies[0]["data"]):
            if containers or not name.startswith("container_"):
                selector = f'{name}{{le="+Inf"}}' if name.endswith("_bucket") else name
                query = f"count by ({by}) (last_over_time({selector}[{LOOK_BACK}]))"
                replies.append(prometheus.ask("query", query=query))
                found += [(name, dict(item["metric"])) for item in replies[-1]["data"]["result"]]
    except (LookupError, TypeError, ValueError):
        raise IntegrationError("Prometheus sent series in a form that Seconder cannot read.") from None
    for reply in replies:
        for warning in reply.get("warnings") or (["A part is missing."] if reply.get("isPartial") else []):
            draft.notes.append(f"The draft may lack something. Prometheus warned: {one_line(str(warning))}")
    return sorted(found, key=lambda one: (one[0], sorted(one[1].items())))


def services(series: list[Series], label: str = "") -> list[Found]:
    naming = {} if label else _naming_labels(series)
    metrics: dict[tuple[str, str], dict[str, Metric]] = defaultdict(dict)
    owners: dict[tuple[str, str], str] = {}
    for metric, labels in series:
        by = label or naming.get(labels.get("job", ""), "job")
        if name := labels.get(by) or ("" if label else labels.get("job")):
            place = {key: labels[key] for key in ("job", "namespace") if key in labels}
            matchers = tuple(matcher(*pair) for pair in (place | {by: labels.get(by, "")}).items())
            key = name, labels.get("namespace", "")
            add(metrics[key], metric, matchers, labels)
            owners[key] = owners.get(key) or labelled(OWNER_KEYS, labels)
    return [
        Found(name, (namespace,), {"owner": owners[name, namespace], "metrics": signals.queries(found)})
        for (name, namespace), found in sorted(metrics.items())
    ]


def add(metrics: dict[str, Metric], name: str, matchers: tuple[str, ...], labels: Labels) -> None:
    """Where two jobs scrape one service, the first is used, or each request would count twice."""
    metric = metrics.setdefault(name, Metric(name, matchers))
    if metric.matchers == matchers:
        metric.statuses.update((label, labels[label]) for label in signals.STATUS_LABELS if label in labels)


def _naming_labels(series: Iterable[Series]) -> dict[str, str]:
    """For each job that has one, the label that its targets carry, or else one that splits its series."""
    of_targets, values = set(), defaultdict(set)
    for metric, labels in series:
        for label in labels.keys() & set(SERVICE_LABELS):
            key = labels.get("job", ""), label
            values[key].add(labels[label])
            if metric == "up" or not key[0]:
                of_targets.add(key)
    naming: dict[str, str] = {}
    for job, label in sorted(values, key=lambda key: (key not in of_targets, SERVICE_LABELS.index(key[1]))):
        if (job, label) in of_targets or len(values[job, label]) > 1:
            naming.setdefault(job, label)
    return naming
