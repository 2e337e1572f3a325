"""Does what `kubectl rollout restart`, `rollout undo` and `scale` do, and follows the change to its end."""

import time
from abc import ABC, abstractmethod
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import ClassVar

from integrations.errors import IntegrationError
from integrations.excerpts import one_line
from integrations.executors.outcome import Outcome
from integrations.http import NoAnswer
from integrations.kubernetes import revisions
from integrations.kubernetes.client import Client, Refused, Resource
from integrations.kubernetes.config import Workload
from integrations.kubernetes.revisions import RESTARTED_AT

POLL_S = 1.0
# A rollback gives a Deployment its old revision's annotations, except for these.
OWN_ANNOTATIONS = ("deployment.kubernetes.io/", "kubectl.kubernetes.io/last-applied-configuration")

Patch = Resource | list[Resource]


@dataclass(frozen=True)
class _Progress:
    wanted: int
    updated: int
    available: int
    old: int

    @property
    def complete(self) -> bool:
        return min(self.updated, self.available) >= self.wanted and not self.old

    def __str__(self) -> str:
        return (
            f"{self.updated} of {self.wanted} pods updated, {self.available} available, {self.old} old left"
        )


@dataclass(frozen=True)
class Change(ABC):
    """One patch of a workload."""

    workload: Workload
    noun: ClassVar[str]

    @abstractmethod
    def patch(self, client: Client, found: Resource) -> Patch:
        """Raises IntegrationError if the change would not do what it says."""

    @abstractmethod
    def ending(self, before: Resource, patched: Resource, found: Resource) -> Outcome | None:
        """None while it is under way."""

    def out_of_time(self, last: str) -> Outcome:
        summary = f"The rollout of {self.workload} was not seen to end in time. It may yet."
        return Outcome("unknown", summary, last)

    def check(self) -> str:
        client = Client(self.workload)
        client.patch(self.patch(client, client.read()), dry_run=True)
        return f"{self.workload} can be read, and a dry run of its {self.noun} was accepted."

    def run(self, timeout_s: float, max_output: int) -> Outcome:
        deadline = time.monotonic() + timeout_s
        client = Client(self.workload)
        patch = self.patch(client, before := client.read())
        try:
            patched = client.patch(patch)
        except (NoAnswer, Refused) as error:
            if isinstance(error, Refused) and error.status < 500:
                raise
            summary = f"{error} The {self.noun} of {self.workload} may have begun all the same."
            return Outcome("unknown", summary)
        return self._follow(client, before, patched, deadline)

    def _follow(self, client: Client | None, before: Resource, patched: Resource, deadline: float) -> Outcome:
        """The change has begun, so no error may escape: it would be reported as "nothing was changed"."""
        while True:
            try:
                client = client or Client(self.workload)
                found = client.read()
            except IntegrationError as error:
                if isinstance(error, Refused) and error.status == 404:
                    return Outcome("unknown", f"{self.workload} was deleted during its {self.noun}.")
                client, last = None, str(error)  # a token can expire during a long rollout
            else:
                if outcome := self.ending(before, patched, found):
                    return outcome
                unseen = f"The controller has not seen the {self.noun}."
                last = str(_progress(found)) if revisions.is_observed(found) else unseen
            if time.monotonic() >= deadline:
                return self.out_of_time(last)
            time.sleep(POLL_S)


class Rollout(Change):
    """A change of the pod template."""

    def obstacle(self, found: Resource) -> str | None:
        """Kubernetes accepts the patch in each of these cases, and then leaves old pods running."""
        strategy = found["spec"].get("updateStrategy", {})
        if found["spec"].get("paused"):
            return "is paused. Resume it with `kubectl rollout resume`"
        if strategy.get("type") == "OnDelete":
            return "has the OnDelete strategy, so only deleting its pods replaces them"
        if partition := strategy.get("rollingUpdate", {}).get("partition"):
            return f"has partition {partition}, which would keep some old pods. Set it to 0"
        return None

    def refuse_obstacle(self, found: Resource) -> None:
        if obstacle := self.obstacle(found):
            raise IntegrationError(f"{self.workload} {obstacle}.")

    def ending(self, before: Resource, patched: Resource, found: Resource) -> Outcome | None:
        workload, noun = self.workload, self.noun
        if found["spec"]["template"] != patched["spec"]["template"]:
            summary = f"Something else deployed, rolled back or restarted {workload} during the {noun}."
            return Outcome("unknown", summary)
        if not revisions.is_observed(found):
            return None
        progress, obstacle = _progress(found), self.obstacle(found)
        if progress.complete and (progress.wanted or not obstacle):
            return Outcome("done", f"{workload} rolled out.", str(progress))
        if obstacle:
            summary = f"{workload} was changed during its {noun}, and {obstacle}."
            return Outcome("unknown", summary, str(progress))
        # The verdict on an earlier, stuck rollout stays until this one makes progress.
        conditions, earlier = (one["status"].get("conditions", []) for one in (found, before))
        if any(one.get("reason") == "ProgressDeadlineExceeded" and one not in earlier for one in conditions):
            said = [one_line(condition.get("message", ""), 400) for condition in conditions]
            summary = f"The rollout of {workload} is stuck: it passed its progress deadline."
            return Outcome("failed", summary, "\n".join([str(progress), *said]), left_changes=True)
        return None


class Restart(Rollout):
    noun = "restart"

    def obstacle(self, found: Resource) -> str | None:
        idle = "has no pods to restart: it is scaled to zero, or fits no node"
        return super().obstacle(found) or (None if _progress(found).wanted else idle)

    def patch(self, client: Client, found: Resource) -> Patch:
        self.refuse_obstacle(found)
        ordered = found["spec"].get("podManagementPolicy") == "OrderedReady"
        if ordered and found["status"].get("readyReplicas", 0) < _progress(found).wanted:
            raise IntegrationError(
                f"{self.workload} has a pod that is not ready, and Kubernetes replaces none until all are. "
                "Delete that pod instead."
            )
        # To the microsecond, because repeating the last value restarts nothing.
        stamp = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        return {"spec": {"template": {"metadata": {"annotations": {RESTARTED_AT: stamp}}}}}


@dataclass(frozen=True)
class Undo(Rollout):
    """From one revision to another, each by its `key`. With neither, it stays as it is: that is for a dry run."""

    before: str | None = None
    after: str | None = None
    noun = "rollback"

    def patch(self, client: Client, found: Resource) -> Patch:
        self.refuse_obstacle(found)
        history = revisions.history(client, found)
        if history[0].key != (self.before or history[0].key):
            raise IntegrationError(f"{self.workload} was deployed again after this was proposed.")
        target = next((one for one in history if one.key == (self.after or one.key)), None)
        if target is None:
            raise IntegrationError(f"Kubernetes no longer keeps that revision of {self.workload}.")
        patch: list[Resource] = [
            {"op": "test", "path": "/metadata/generation", "value": found["metadata"]["generation"]},
            {"op": "replace", "path": "/spec/template", "value": target.template},
        ]
        if self.workload.kind == "Deployment":
            now = found["metadata"].get("annotations", {})
            kept = {key: value for key, value in now.items() if key.startswith(OWN_ANNOTATIONS)}
            old = {
                key: value for key, value in target.annotations.items() if not key.startswith(OWN_ANNOTATIONS)
            }
            patch.append({"op": "add", "path": "/metadata/annotations", "value": old | kept})
        return patch


@dataclass(frozen=True)
class Scaling(Change):
    """From one count to another. With neither, it stays as it is: that is for a dry run."""

    before: int | None = None
    after: int | None = None
    noun = "scaling"

    def patch(self, client: Client, found: Resource) -> Patch:
        now = found["spec"]["replicas"]
        if self.before not in (None, now):
            raise IntegrationError(f"{self.workload} was scaled to {now} after this was proposed.")
        return [
            {"op": "test", "path": "/spec/replicas", "value": now},
            {"op": "replace", "path": "/spec/replicas", "value": now if self.after is None else self.after},
        ]

    def ending(self, before: Resource, patched: Resource, found: Resource) -> Outcome | None:
        progress = _progress(found)
        if progress.wanted != self.after:
            summary = (
                f"{self.workload} was set to {self.after}, and something else set it to {progress.wanted}."
            )
            return Outcome("failed", summary, str(progress), left_changes=True)
        if progress.wanted < before["spec"]["replicas"]:
            is_there = progress.updated + progress.old <= progress.wanted
        else:
            is_there = progress.available >= progress.wanted
        if is_there and revisions.is_observed(found):
            return Outcome("done", f"{self.workload} is scaled to {self.after}.", str(progress))
        return None

    def out_of_time(self, last: str) -> Outcome:
        summary = f"{self.workload} is set to {self.after}, but its pods were not seen to follow in time."
        return Outcome("failed", summary, last, left_changes=True)


def _progress(found: Resource) -> _Progress:
    if found["kind"] == "DaemonSet":
        wanted = found["status"].get("desiredNumberScheduled", 0)
        keys = ("currentNumberScheduled", "updatedNumberScheduled", "numberAvailable")
    else:
        wanted = found["spec"]["replicas"]
        keys = ("replicas", "updatedReplicas", "availableReplicas")
    present, updated, available = (found["status"].get(key, 0) for key in keys)
    return _Progress(wanted, updated, available, max(0, present - updated))
