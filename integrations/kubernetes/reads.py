"""A workload's pods, events and logs, bounded, with what is most likely to matter first."""

import re
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from lightkube.resources import autoscaling_v2, core_v1

from integrations.errors import IntegrationError
from integrations.excerpts import one_line
from integrations.kubernetes.client import Client, Resource
from integrations.kubernetes.config import Workload

MAX_PODS = 30
MAX_EVENTS = 50
MAX_LINES = 500
MAX_LINE_LENGTH = 2000
MAX_MESSAGE_LENGTH = 400

TEMPLATE_HASH = "[4-9bcdf]{5,10}"  # how Kubernetes spells the number that ends a ReplicaSet's name


@dataclass(frozen=True)
class Container:
    name: str
    image: str
    init: bool
    ready: bool
    restarts: int
    state: str  # such as "running" or "waiting: CrashLoopBackOff"
    previous: str | None  # how it last ended, such as "terminated: OOMKilled, exit code 137"


@dataclass(frozen=True)
class Pod:
    name: str
    phase: str  # Kubernetes' own, or "Terminating"
    ready: bool
    restarts: int
    problem: str | None  # such as why it was evicted, or fits no node
    node: str | None
    created_at: datetime
    containers: tuple[Container, ...]


@dataclass(frozen=True)
class Pods:
    pods: tuple[Pod, ...]  # those not ready first, then by restarts
    total: int
    ready: int
    truncated: bool


@dataclass(frozen=True)
class Event:
    time: datetime
    type: str  # "Normal" or "Warning"
    reason: str
    about: str  # such as "Pod/web-0"
    message: str
    count: int


@dataclass(frozen=True)
class Events:
    events: tuple[Event, ...]  # newest first; when there are too many, warnings are the ones kept
    truncated: bool


@dataclass(frozen=True)
class PodLogs:
    pod: str
    container: str
    previous: bool
    lines: tuple[str, ...]  # newest first, each after the time at which it was written
    truncated: bool


def replicas(workload: Workload) -> int:
    return int(Client(workload).read()["spec"]["replicas"])


def autoscaler(workload: Workload) -> str | None:
    """The HorizontalPodAutoscaler that sets its count, in words."""
    for item in Client(workload).list(autoscaling_v2.HorizontalPodAutoscaler)[0]:
        spec = item["spec"]
        if _subject(spec["scaleTargetRef"]) == (workload.kind, workload.name):
            return f"{item['metadata']['name']} ({spec.get('minReplicas', 1)} to {spec['maxReplicas']} pods)"
    return None


def pods(workload: Workload) -> Pods:
    found, more = _own_pods(Client(workload), workload)
    ready = sum(pod.ready for pod in found)
    return Pods(tuple(found[:MAX_PODS]), len(found), ready, truncated=more or len(found) > MAX_PODS)


def events(workload: Workload) -> Events:
    """About the workload, its ReplicaSets and its present pods."""
    client = Client(workload)
    own_pods, more_pods = _own_pods(client, workload)
    subjects = {(workload.kind, workload.name)} | {("Pod", pod.name) for pod in own_pods}
    items, more = client.list(core_v1.Event)
    found = [
        event(item)
        for item in items
        if (subject := _subject(item["involvedObject"])) in subjects or makes_pods_for(workload, *subject)
    ]
    kept = sorted(found, key=lambda each: (each.type == "Warning", each.time), reverse=True)[:MAX_EVENTS]
    kept.sort(key=lambda each: each.time, reverse=True)
    return Events(tuple(kept), truncated=more or more_pods or len(found) > MAX_EVENTS)


def pod_logs(
    workload: Workload,
    pod: str | None = None,
    container: str | None = None,
    previous: bool = False,
    limit: int = 100,
) -> PodLogs:
    """Unless they are named, reads the least healthy pod and container."""
    if not 1 <= limit <= MAX_LINES:
        raise IntegrationError(f"`limit` must be from 1 to {MAX_LINES}.")
    client = Client(workload)
    chosen = _choose_pod(workload, _own_pods(client, workload)[0], pod)
    name = _choose_container(chosen, container, previous=previous)
    read = partial(client.log, chosen.name, container=name, previous=previous, timestamps=True)
    tail = limit + 1  # one more shows whether there are more
    # Cutting the body loses its end, the newest lines, so ask for fewer until they fit.
    while (response := read(tailLines=tail)).cut and tail > 1:
        tail = max(1, tail // 4)
    lines = response.text.removesuffix("\n").split("\n")[::-1] if response.body else []
    kept = [line.rstrip("\r") for line in lines[:limit]]
    short = [line if len(line) <= MAX_LINE_LENGTH else line[: MAX_LINE_LENGTH - 1] + "…" for line in kept]
    return PodLogs(chosen.name, name, previous, tuple(short), truncated=len(lines) >= tail or short != kept)


def _choose_pod(workload: Workload, found: list[Pod], name: str | None) -> Pod:
    if not found:
        raise IntegrationError(f"{workload} has no pods.")
    if name and name not in (names := [pod.name for pod in found]):
        raise IntegrationError(f"{workload} has no such pod. Choose from: {', '.join(names[:MAX_PODS])}.")
    candidates = [pod for pod in found if pod.name == name] or found
    if not (scheduled := [pod for pod in candidates if pod.node]):
        # Kubernetes would answer with an empty log, which reads as a quiet program.
        raise IntegrationError(f"The pod {candidates[0].name} is not on a node yet, so it has no logs.")
    return scheduled[0]


def _choose_container(pod: Pod, name: str | None, *, previous: bool) -> str:
    names = [container.name for container in pod.containers]
    if name and name not in names:
        raise IntegrationError(f"The pod {pod.name} has no such container. Choose from: {', '.join(names)}.")

    def health(container: Container) -> tuple[bool, bool, int, bool]:
        finished_init = container.init and container.ready
        return previous and not container.previous, container.ready, -container.restarts, finished_init

    return name or min(pod.containers, key=health).name


def _own_pods(client: Client, workload: Workload) -> tuple[list[Pod], bool]:
    items, more = client.list(core_v1.Pod, client.read()["spec"]["selector"])
    # Labels are not enough: another team's pods can carry the same ones.
    found = [
        _pod(item)
        for item in items
        if any(makes_pods_for(workload, *_subject(it)) for it in item["metadata"].get("ownerReferences", []))
    ]
    return sorted(found, key=lambda pod: (pod.ready, -pod.restarts, pod.name)), more


def _subject(reference: Resource) -> tuple[str, str]:
    return reference.get("kind", ""), reference.get("name", "")


def makes_pods_for(workload: Workload, kind: str, name: str) -> bool:
    if workload.kind == "Deployment":
        return kind == "ReplicaSet" and bool(
            re.fullmatch(f"{re.escape(workload.name)}-{TEMPLATE_HASH}", name)
        )
    return (kind, name) == (workload.kind, workload.name)


def condition(item: Resource, name: str) -> Resource:
    return next((each for each in item.get("status", {}).get("conditions") or [] if each["type"] == name), {})


def is_ready(pod: Resource) -> bool:
    return condition(pod, "Ready").get("status") == "True"


def created(item: Resource) -> datetime:
    return datetime.fromisoformat(item["metadata"]["creationTimestamp"])


def _pod(item: Resource) -> Pod:
    metadata, spec, status = item["metadata"], item["spec"], item["status"]
    reports = {
        it["name"]: it for it in status.get("initContainerStatuses", []) + status.get("containerStatuses", [])
    }
    containers = tuple(
        _container(container, reports.get(container["name"], {}), init=key == "initContainers")
        for key in ("initContainers", "containers")
        for container in spec.get(key, [])
    )
    problem = status.get("message") or condition(item, "PodScheduled").get("message")
    return Pod(
        name=metadata["name"],
        phase="Terminating" if "deletionTimestamp" in metadata else status["phase"],
        ready=is_ready(item),
        restarts=sum(container.restarts for container in containers),
        problem=one_line(problem, MAX_MESSAGE_LENGTH) if problem else None,
        node=spec.get("nodeName"),
        created_at=created(item),
        containers=containers,
    )


def _container(spec: Resource, report: Resource, *, init: bool) -> Container:
    return Container(
        name=spec["name"],
        image=spec["image"],
        init=init,
        ready=report.get("ready", False),
        restarts=report.get("restartCount", 0),
        state=_state(report.get("state", {})) or "waiting",
        previous=_state(report.get("lastState", {})),
    )


def _state(state: Resource) -> str | None:
    for name, about in state.items():  # it has one entry, or none
        code = f"exit code {about['exitCode']}" if "exitCode" in about else None
        details = ", ".join(filter(None, [about.get("reason"), code, about.get("message")]))
        return one_line(f"{name}: {details}", MAX_MESSAGE_LENGTH) if details else name
    return None


def event(item: Resource) -> Event:
    # Which of these is set depends on the age of the component that reported it.
    series = item.get("series", {})
    when = series.get("lastObservedTime") or item.get("lastTimestamp") or item.get("eventTime")
    return Event(
        time=datetime.fromisoformat(when or item["metadata"]["creationTimestamp"]),
        type=one_line(item.get("type", "")),
        reason=one_line(item.get("reason", "")),
        about="/".join(_subject(item["involvedObject"])),
        message=one_line(item.get("message", ""), MAX_MESSAGE_LENGTH),
        count=series.get("count") or item.get("count") or 1,
    )
