"""Which workloads are read together, and their rollouts as changes."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from datetime import timedelta

from diagnosis.detectors.changes import KINDS, is_rollback
from diagnosis.snapshot import Seen, SeenChange
from diagnosis.window import BASELINE, Window
from incidents.service_settings import ServiceSettings
from integrations.kubernetes.config import Workload
from integrations.kubernetes.standing import Rollout

TOGETHER = timedelta(minutes=10)
SAME_VERSION = timedelta(hours=1)  # CI may post only after the rollout has finished, or failed


def namespaces(settings: Mapping[str, ServiceSettings]) -> dict[str, dict[str, Workload]]:
    """For each service on Kubernetes: the services of its namespace, with their workloads."""
    shared, found = defaultdict[object, dict[str, Workload]](dict), {}
    for name, given in settings.items():
        if workload := given.workload:
            found[name] = shared[workload.kubeconfig, workload.context, workload.namespace]
            found[name][name] = workload
    return found


def add_rollouts(seen: Seen, rollouts: list[Rollout], window: Window) -> None:
    """One that was also reported counts once, at the time at which the cluster saw it."""
    reported, own = list(seen.changes), []
    for rollout in rollouts:
        if not window.noticed - BASELINE <= rollout.time <= window.until:
            continue
        same = (each for each in reported if _is_same(each, rollout))
        if change := min(same, key=lambda each: abs(each.time - rollout.time), default=None):
            reported.remove(change)
            kind = "rollback" if rollout.kind == "rollback" else change.kind
            own.append(replace(change, kind=kind, time=rollout.time))
        else:
            summary = f"revision {rollout.revision} in Kubernetes, of {rollout.image}"
            own.append(SeenChange(rollout.kind, rollout.tag, summary, rollout.time))
    seen.changes = sorted([*own, *reported], key=lambda each: each.time, reverse=True)


def _is_same(change: SeenChange, rollout: Rollout) -> bool:
    kind, apart = change.kind.lower(), abs(change.time - rollout.time)
    if rollout.kind == "restart":
        return kind == "restart" and apart <= TOGETHER
    if is_rollback(change):
        return apart <= TOGETHER and (rollout.kind == "rollback" or change.version == rollout.tag)
    if KINDS.get(kind) not in ("bad_deploy", "config"):
        return False
    if rollout.tag and change.version in (rollout.tag, rollout.image):
        return apart <= SAME_VERSION
    return rollout.kind == "deploy" and apart <= TOGETHER
