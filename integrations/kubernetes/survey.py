"""How every workload of a namespace stands. A few lists serve them all, however many they are."""

import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property

from integrations.errors import IntegrationError
from integrations.excerpts import one_line
from integrations.kubernetes import problems, reads, revisions
from integrations.kubernetes.client import MAX_ITEMS, Client, Refused, Resource
from integrations.kubernetes.config import Workload
from integrations.kubernetes.standing import Problem, Standing

CORE, APPS, DISCOVERY = "api/v1", "apis/apps/v1", "apis/discovery.k8s.io/v1"
LIVE = "status.phase!=Succeeded,status.phase!=Failed"

Owned = defaultdict[tuple[str, str], list[Resource]]  # by the kind and name of the owner


class Surveyor:
    """Gets each cluster's credentials once, since a plugin can take seconds."""

    def __init__(self) -> None:
        self._clients: dict[object, Client] = {}
        self._locks = defaultdict[object, threading.Lock](threading.Lock)

    def survey(self, workloads: Sequence[Workload]) -> list[Standing | IntegrationError]:
        """They share a cluster and a namespace."""
        first = workloads[0]
        with self._locks[cluster := (first.kubeconfig, first.context)]:
            if cluster not in self._clients:
                self._clients[cluster] = Client(first)
        namespace = _Namespace(self._clients[cluster], first.namespace)
        found: list[Standing | IntegrationError] = []
        for workload in workloads:
            try:
                found.append(namespace.standing(workload))
            except Refused as refusal:  # of this workload. Any other failure would meet the rest too
                found.append(refusal)
        return found


def _leads_somewhere(endpoint_slice: Resource) -> bool:
    return bool(endpoint_slice.get("endpoints") and endpoint_slice.get("ports"))


def _by_owner(items: list[Resource]) -> Owned:
    owned: Owned = defaultdict(list)
    for item in items:
        for owner in item["metadata"].get("ownerReferences", []):
            owned[owner["kind"], owner["name"]].append(item)
    return owned


class _Namespace:
    """Lists nothing until a workload needs it."""

    def __init__(self, client: Client, name: str) -> None:
        self.client, self.name, self.now = client, name, datetime.now(UTC)
        self.gaps: list[str] = []
        pods, more = client.scan(f"{CORE}/namespaces/{name}/pods", fieldSelector=LIVE)
        self._note_if(more, "pods")
        self.pods = _by_owner([pod for pod in pods if "deletionTimestamp" not in pod["metadata"]])

    def _note_if(self, more: bool, plural: str) -> None:
        if more:
            self.gaps.append(f"Only the first {MAX_ITEMS:,} {plural} of {self.name} were read.")

    def _list(self, group: str, plural: str, **selectors: str) -> list[Resource]:
        """A Role that lacks one of these still shows the pods."""
        try:
            items, more = self.client.scan(f"{group}/namespaces/{self.name}/{plural}", **selectors)
        except Refused as refusal:
            self.gaps.append(f"The {plural} of {self.name} could not be listed: {refusal}")
            return []
        self._note_if(more, plural)
        return items

    @cached_property
    def replica_sets(self) -> Owned:
        return _by_owner(self._list(APPS, "replicasets"))

    @cached_property
    def controller_revisions(self) -> Owned:
        return _by_owner(self._list(APPS, "controllerrevisions"))

    @cached_property
    def warnings(self) -> defaultdict[str, list[reads.Event]]:
        """By what they are about, the newest first."""
        found = defaultdict(list)
        events = map(reads.event, self._list(CORE, "events", fieldSelector="type=Warning"))
        for each in sorted(events, key=lambda each: each.time, reverse=True):
            found[each.about].append(each)
        return found

    @cached_property
    def empty_services(self) -> list[Resource]:
        """Those that select pods and have no endpoint at all, ready or not."""
        services = [
            each for each in self._list(CORE, "services") if {"selector", "ports"} <= each["spec"].keys()
        ]
        slices = _by_owner(self._list(DISCOVERY, "endpointslices") if services else [])
        own = ((each, slices["Service", each["metadata"]["name"]]) for each in services)
        return [each for each, its in own if its and not any(map(_leads_somewhere, its))]

    def standing(self, workload: Workload) -> Standing:
        key = (workload.kind, workload.name)
        is_deployment = workload.kind == "Deployment"
        history = self.replica_sets[key] if is_deployment else self.controller_revisions[key]
        if is_deployment:
            owners = (
                [each for each in self.pods if reads.makes_pods_for(workload, *each)] if not history else []
            )
            owners += [("ReplicaSet", each["metadata"]["name"]) for each in history]
        else:
            owners = [key]
        pods = [pod for owner in owners for pod in self.pods[owner]]
        ready = list(filter(reads.is_ready, pods))
        wanted = self._wanted(workload, history)
        found = [*self._of_pods(pods, ready, history), *self._unreached(workload, ready)]
        found += self._refusals(workload, history, short=len(pods) < wanted)
        return Standing(wanted, len(ready), found, revisions.rollouts(history), list(self.gaps))

    def _wanted(self, workload: Workload, history: list[Resource]) -> int:
        """A Deployment writes its count on the ReplicaSets that it uses, which saves asking for each."""
        for each in history:
            noted = (
                each["metadata"].get("annotations", {}).get("deployment.kubernetes.io/desired-replicas", "")
            )
            if each.get("spec", {}).get("replicas") and noted.isdecimal():
                return int(noted)
        found = self.client.fetch(f"{APPS}/namespaces/{self.name}/{workload.kind.lower()}s/{workload.name}")
        return int(found["spec"].get("replicas", found["status"].get("desiredNumberScheduled", 0)))

    def _of_pods(
        self, pods: list[Resource], ready: list[Resource], history: list[Resource]
    ) -> Iterator[Problem]:
        newest = max(history, key=revisions.number, default=None)

        def is_new(pod: Resource) -> bool:
            labels = pod["metadata"].get("labels", {})
            mark = labels.get("pod-template-hash") or labels.get("controller-revision-hash")
            return bool(newest and mark and newest["metadata"]["name"].endswith(mark))

        old_ones_serve = not all(map(is_new, ready))
        for pod in pods:
            restarted = any(each.get("restartCount") for each in pod["status"].get("containerStatuses", []))
            if restarted or not reads.is_ready(pod):
                warnings = self.warnings[f"Pod/{pod['metadata']['name']}"]
                if problem := problems.of_pod(pod, warnings, self.now):
                    yield replace(problem, stalls_rollout=old_ones_serve and is_new(pod))

    def _refusals(self, workload: Workload, history: list[Resource], *, short: bool) -> Iterator[Problem]:
        """A quota or an admission rule kept pods from being made. Only a ReplicaSet says so in its status."""
        for each in history:
            failure = reads.condition(each, "ReplicaFailure")
            if failure.get("status") == "True" and each["spec"].get("replicas"):
                message = one_line(failure.get("message", ""), reads.MAX_MESSAGE_LENGTH)
                yield Problem("refused", f"ReplicaSet/{each['metadata']['name']}", message)
        about = f"{workload.kind}/{workload.name}"
        if short and (failed := [each for each in self.warnings[about] if each.reason == "FailedCreate"]):
            yield Problem("refused", about, failed[0].message)

    def _unreached(self, workload: Workload, ready: list[Resource]) -> Iterator[Problem]:
        """With no ready pod, an empty Service is only a consequence."""
        for each in self.empty_services if ready else []:
            name, selector = each["metadata"]["name"], each["spec"]["selector"]
            if name == workload.name or selector.items() <= ready[0]["metadata"].get("labels", {}).items():
                labels = ",".join(f"{key}={value}" for key, value in selector.items())
                ports = ", ".join(str(port.get("targetPort")) for port in each["spec"]["ports"])
                yield Problem(
                    "endpoints", f"Service/{name}", one_line(f"It selects {labels}, on the port {ports}.")
                )
