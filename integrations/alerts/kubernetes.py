"""Which Kubernetes object an alert is about, from its labels.

An alert on a cluster exporter's metrics also carries that exporter's `job` and `service`, and its `pod` and
`container` too unless the metric has its own.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple

EXPORTER = re.compile(
    r"kube-state-metrics|\bksm\b|kubelet|cadvisor|node[-_]exporter|^kubernetes-(pods|nodes|service-endpoints)"
)
POD_RULE = re.compile(r"(Kube|Kubernetes)?(Pod|Container)|CPUThrottling")
NAMESPACES = ("exported_namespace", "namespace", "kubernetes_namespace", "k8s_namespace_name")
PODS = ("exported_pod", "pod", "pod_name", "kubernetes_pod_name", "k8s_pod_name")
CONTAINERS = ("exported_container", "container", "container_name", "k8s_container_name")
KINDS = {
    "deployment": "Deployment",
    "statefulset": "StatefulSet",
    "daemonset": "DaemonSet",
    "workload": "workload",
    "scaletargetref_name": "workload",
    "replicaset": "ReplicaSet",
    "cronjob": "CronJob",
    "job_name": "Job",
    "horizontalpodautoscaler": "HorizontalPodAutoscaler",
    "hpa": "HorizontalPodAutoscaler",
    "poddisruptionbudget": "PodDisruptionBudget",
    "persistentvolumeclaim": "PersistentVolumeClaim",
}
MAX_NAME = 253
MAX_PREFIX = 58  # Kubernetes cuts a generated name here, then adds five random characters
HASH = r"(?:[0-9a-f]{5,10}|[b-df-hj-np-tv-xz0-9]{6,10})"
# What each controller adds to its own name to name a pod.
POD_SUFFIXES = {
    "Deployment": re.compile(rf"-{HASH}-[a-z0-9]{{5}}$"),
    "StatefulSet": re.compile(r"-\d+$"),
    "DaemonSet": re.compile(r"-[a-z0-9]{5}$"),
}
# What people add to a workload's name to name its autoscaler, budget or volume.
AFFIX = r"(?:keda|hpa|autoscaler|scaler|scaledobject|pdb|pvc|pv|claim|data|storage|volume)"


class Subject(NamedTuple):
    namespace: str
    kind: str = ""  # empty if the alert names no object
    name: str = ""  # without what differs from one pod or run to the next
    workloads: tuple[str, ...] = ()  # names that its workload may have, the likeliest first
    container: str = ""
    exported: bool = False  # the metric is a cluster exporter's, and not the application's own

    def __str__(self) -> str:
        return "/".join(filter(None, [self.namespace, self.name]))


def subject_of(rule: str, labels: Mapping[str, str]) -> Subject | None:
    """From an alert's name, and its labels with their names in lower case."""

    def first(*names: str) -> str:
        return next(filter(None, map(labels.get, names)), "")[:MAX_NAME].lower()

    namespace, pod, container = first(*NAMESPACES), first(*PODS), first(*CONTAINERS)
    by_exporter = bool(EXPORTER.search(first("job")) or EXPORTER.search(first("service")))
    about_pod = bool(POD_RULE.match(rule))
    exported = rule != "TargetDown" and (by_exporter or about_pod or rule.startswith("Kube"))
    if (EXPORTER.search(pod) and not about_pod) or (
        first("exported_namespace") and not first("exported_pod")
    ):
        pod = container = ""  # the scraped target's
    kind, workloads = _owner_of_pod(pod) if pod else ("", ())
    for label in KINDS:
        if label in labels:
            own = _workloads(KINDS[label], first(label))
            return Subject(namespace, KINDS[label], own[0], own + workloads, container, exported)
    if pod:
        return Subject(namespace, kind, workloads[0], workloads, container, exported)
    if container and namespace:
        return Subject(namespace, "container", container, (), container, exported)
    if not exported:
        return Subject(namespace) if namespace else None
    if volume := first("persistentvolume"):
        return Subject("", "PersistentVolume", volume, exported=True)
    if node := first("node") or (namespace and rule.startswith("Node") and first("instance")):
        return Subject("", "Node", re.sub(r":\d+$", "", node), exported=True)
    return Subject(namespace, exported=True) if namespace else None


def _owner_of_pod(pod: str) -> tuple[str, tuple[str, ...]]:
    kind, names = "Pod", [pod]
    for controller, suffix in POD_SUFFIXES.items():
        if found := suffix.search(pod, 1):
            kind, names = controller, [pod[: found.start()], pod]
            break
    if kind == "Pod" and len(pod) == MAX_PREFIX + 5:
        kind, names = "Deployment", [re.sub(r"-[bcdf4-9]{0,10}$", "", pod[:MAX_PREFIX]), pod[:MAX_PREFIX]]
    return kind, tuple(names)


def _workloads(kind: str, name: str) -> tuple[str, ...]:
    if kind in ("Job", "ReplicaSet"):
        return re.sub(rf"-(\d+|{HASH})$", "", name), name
    if kind == "PersistentVolumeClaim" and (ordinal := POD_SUFFIXES["StatefulSet"].search(name)):
        words = name[: ordinal.start()].split("-")  # TEMPLATE-STATEFULSET-ORDINAL
        return tuple("-".join(words[start:]) for start in range(len(words)))
    if kind in ("HorizontalPodAutoscaler", "PodDisruptionBudget", "PersistentVolumeClaim"):
        return name, re.sub(rf"^({AFFIX}-)+|(-{AFFIX})+$", "", name)
    return (name,)
