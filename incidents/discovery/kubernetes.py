"""A cluster's workloads as services. With PROMETHEUS_URL set, they get their metrics too."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, get_args

from lightkube.resources import apps_v1, core_v1

from core.errors import listing
from incidents.discovery import prometheus, signals
from incidents.discovery.draft import OWNER_KEYS, Draft, Found, labelled
from incidents.discovery.signals import Metric, matcher
from integrations.errors import IntegrationError
from integrations.kubernetes.client import MAX_ITEMS, Client, Refused, Resource
from integrations.kubernetes.config import Kind, Workload

SYSTEM_NAMESPACES = ("kube-system", "kube-public", "kube-node-lease")
MAX_DESCRIPTION = 300
ROOM_TO_SCALE = 3  # times its present count
# What each kind adds to its own name, to name a pod.
POD_SUFFIXES = {
    "Deployment": "-[0-9a-f]{5,10}-[a-z0-9]{5}",
    "StatefulSet": "-[0-9]+",
    "DaemonSet": "-[a-z0-9]{5}",
}


def discover(namespaces: list[str], kubeconfig: str | None, context: str | None) -> Draft:
    cluster = Workload(name="any", kubeconfig=kubeconfig, context=context)
    client, draft = Client(cluster), Draft()
    found = list(_workloads(client, namespaces))
    if not found:
        where = listing(namespaces) if namespaces else "any namespace but Kubernetes' own"
        raise IntegrationError(f"There is no Deployment, StatefulSet or DaemonSet in {where}.")
    of_namespaces = _namespace_labels(client, draft)
    workloads, stuck = {}, []
    for kind, item in found:
        name, namespace = item["metadata"]["name"], item["metadata"]["namespace"]
        workload = cluster.model_copy(update={"kind": kind, "name": name, "namespace": namespace})
        labels = [*_labels(item), *_labels(item["spec"]["template"])]
        entry: dict[str, Any] = {
            "description": labelled(("description",), *labels, limit=MAX_DESCRIPTION),
            "owner": labelled(OWNER_KEYS, *labels, *of_namespaces.get(namespace, [])),
            "kubernetes": workload.model_dump(exclude_none=True),
        }
        if _rolls(item):
            entry["restart"] = {"kubernetes": workload.model_dump(exclude_none=True)}
            entry["rollback"] = {"kubernetes": workload.model_dump(exclude_none=True)}
        else:
            stuck.append(f"{namespace}/{name}")
        # A StatefulSet's count is often its quorum or its shards, which only its owner can judge.
        if kind == "Deployment":
            most = max(ROOM_TO_SCALE * item["spec"]["replicas"], ROOM_TO_SCALE)
            entry["scale"] = {"kubernetes": workload.model_dump(exclude_none=True), "min": 1, "max": most}
        workloads[kind, namespace, name] = Found(name, (namespace, kind), entry)
    draft.services = list(workloads.values())
    if stuck:
        draft.notes.append(
            f"No `restart` or `rollback`, since a rollout would not now replace every pod: {listing(stuck)}."
        )
    if os.environ.get("PROMETHEUS_URL", "").strip():
        _add_metrics(workloads, draft)
    return draft


def _workloads(client: Client, namespaces: list[str]) -> Iterator[tuple[str, Resource]]:
    for namespace in dict.fromkeys(namespaces or ["*"]):
        for kind in get_args(Kind):
            try:
                items, more = client.list(getattr(apps_v1, kind), namespace=namespace)
            except Refused as error:
                if error.status != 403:
                    raise
                where = namespace if namespaces else "all namespaces"
                raise IntegrationError(
                    f"These credentials may not list {kind}s in {where}. "
                    "Name a namespace with --namespace, or pass your own --kubeconfig."
                ) from None
            if more:
                raise IntegrationError(f"There are over {MAX_ITEMS:,} {kind}s. Name fewer with --namespace.")
            for item in items:
                if namespaces or item["metadata"]["namespace"] not in SYSTEM_NAMESPACES:
                    yield kind, item


def _namespace_labels(client: Client, draft: Draft) -> dict[str, list[dict[str, str]]]:
    try:
        items, _ = client.list(core_v1.Namespace)
    except Refused as error:
        draft.notes.append(f"No owner comes from a namespace: listing them got HTTP {error.status}.")
        return {}
    return {item["metadata"]["name"]: _labels(item) for item in items}


def _labels(item: Resource) -> list[dict[str, str]]:
    return [item.get("metadata", {}).get(key) or {} for key in ("labels", "annotations")]


def _rolls(item: Resource) -> bool:
    """Whether a restart or rollback would be carried out, and so pass `seconder doctor`."""
    spec, status = item["spec"], item.get("status", {})
    strategy = spec.get("updateStrategy", {})
    pods = spec.get("replicas", status.get("desiredNumberScheduled", 0))
    waits = spec.get("podManagementPolicy") == "OrderedReady" and status.get("readyReplicas", 0) < pods
    partial = strategy.get("type") == "OnDelete" or strategy.get("rollingUpdate", {}).get("partition")
    return bool(pods) and not (spec.get("paused") or waits or partial)


def _add_metrics(workloads: dict[tuple[str, str, str], Found], draft: Draft) -> None:
    """From the series of a workload's pods, or else from those of a service with its name."""
    try:
        series = prometheus.survey(draft, "pod", "container", containers=True)
    except IntegrationError as error:
        draft.notes.append(f"No `metrics`: {error}")
        return
    of_pods: dict[tuple[str, str, str], dict[str, Metric]] = defaultdict(dict)
    for metric, labels in series:
        namespace, of_container = labels.get("namespace", ""), metric.startswith("container_")
        for kind, suffix in POD_SUFFIXES.items():
            pod = re.fullmatch(f"(.+){suffix}", labels.get("pod", ""))
            if pod and (kind, namespace, pod[1]) in workloads:
                pods = matcher("pod", pod[1].replace(".", "[.]") + suffix, "=~")
                # cAdvisor reports each container, and their sum again under no container's name.
                own = ['container!=""'] if of_container else []
                matchers = (matcher("namespace", namespace), pods, *own)
                if "container" in labels or not of_container:
                    prometheus.add(of_pods[kind, namespace, pod[1]], metric, matchers, labels)
                break
    scraped = [one for one in series if not one[0].startswith("container_")]
    named = {(one.name, *one.qualifiers): one.entry["metrics"] for one in prometheus.services(scraped)}
    namesakes = Counter(name for _, _, name in workloads)
    for (kind, namespace, name), service in workloads.items():
        by_name = named.get((name, namespace)) or (named.get((name, ""), {}) if namesakes[name] == 1 else {})
        service.entry["metrics"] = by_name | signals.queries(of_pods[kind, namespace, name])
