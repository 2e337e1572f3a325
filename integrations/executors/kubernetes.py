"""Does what `kubectl rollout restart` does, and follows the rollout to its end."""

import time
from dataclasses import dataclass
from datetime import UTC, datetime

from integrations.errors import IntegrationError
from integrations.excerpts import one_line
from integrations.executors.outcome import Outcome
from integrations.http import NoAnswer
from integrations.kubernetes.client import Client, Refused, Resource
from integrations.kubernetes.config import Workload

RESTARTED_AT = "kubectl.kubernetes.io/restartedAt"
POLL_S = 1.0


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
class Rollout:
    workload: Workload

    def check(self) -> str:
        _connect(self.workload).patch(_change(_now()), dry_run=True)
        return f"{self.workload} can be read, and a dry run of its restart was accepted."

    def run(self, timeout_s: float, max_output: int) -> Outcome:
        deadline = time.monotonic() + timeout_s
        client, stamp = _connect(self.workload), _now()
        try:
            client.patch(_change(stamp))
        except (NoAnswer, Refused) as error:
            if isinstance(error, Refused) and error.status < 500:
                raise
            return Outcome("unknown", f"{error} The restart of {self.workload} may have begun all the same.")
        return _follow(client, self.workload, stamp, deadline)


def _now() -> str:
    # To the microsecond, because repeating the last value restarts nothing.
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def _change(stamp: str) -> Resource:
    return {"spec": {"template": {"metadata": {"annotations": {RESTARTED_AT: stamp}}}}}


def _connect(workload: Workload) -> Client:
    """Raises IntegrationError unless a restart would replace every pod."""
    client = Client(workload)
    found = client.read()
    if obstacle := _obstacle(found):
        raise IntegrationError(f"{workload} {obstacle}.")
    ordered = found["spec"].get("podManagementPolicy") == "OrderedReady"
    if ordered and found["status"].get("readyReplicas", 0) < _progress(found).wanted:
        raise IntegrationError(
            f"{workload} has a pod that is not ready, and Kubernetes replaces none until all are. "
            "Delete that pod instead."
        )
    return client


def _obstacle(found: Resource) -> str | None:
    """Kubernetes accepts the patch in each of these cases, and then leaves old pods running, or has none."""
    strategy = found["spec"].get("updateStrategy", {})
    if found["spec"].get("paused"):
        return "is paused. Resume it with `kubectl rollout resume`"
    if not _progress(found).wanted:
        return "has no pods to restart: it is scaled to zero, or fits no node"
    if strategy.get("type") == "OnDelete":
        return "has the OnDelete strategy, so only deleting its pods restarts them"
    if partition := strategy.get("rollingUpdate", {}).get("partition"):
        return f"has partition {partition}, which would keep some pods from restarting. Set it to 0"
    return None


def _progress(found: Resource) -> _Progress:
    if found["kind"] == "DaemonSet":
        wanted = found["status"].get("desiredNumberScheduled", 0)
        keys = ("currentNumberScheduled", "updatedNumberScheduled", "numberAvailable")
    else:
        wanted = found["spec"]["replicas"]
        keys = ("replicas", "updatedReplicas", "availableReplicas")
    present, updated, available = (found["status"].get(key, 0) for key in keys)
    return _Progress(wanted, updated, available, max(0, present - updated))


def _follow(client: Client | None, workload: Workload, stamp: str, deadline: float) -> Outcome:
    """The restart has begun, so no error may escape: it would be reported as "nothing was restarted"."""
    while True:
        try:
            client = client or Client(workload)
            found = client.read()
        except IntegrationError as error:
            if isinstance(error, Refused) and error.status == 404:
                return Outcome("unknown", f"{workload} was deleted during its restart.")
            client, last = None, str(error)  # a token can expire during a long rollout
        else:
            if outcome := _ending(workload, found, stamp):
                return outcome
            last = str(_progress(found)) if _observed(found) else "The controller has not seen the restart."
        if time.monotonic() >= deadline:
            return Outcome(
                "unknown", f"The rollout of {workload} was not seen to end in time. It may yet.", last
            )
        time.sleep(POLL_S)


def _observed(found: Resource) -> bool:
    """Until this holds, the status still describes the pods from before the restart."""
    return bool(found["status"].get("observedGeneration", 0) >= found["metadata"]["generation"])


def _ending(workload: Workload, found: Resource, stamp: str) -> Outcome | None:
    if found["spec"]["template"]["metadata"].get("annotations", {}).get(RESTARTED_AT) != stamp:
        return Outcome(
            "unknown", f"Something else rolled {workload} back or restarted it during the restart."
        )
    if not _observed(found):
        return None
    progress = _progress(found)
    if progress.wanted and progress.complete:
        return Outcome("done", f"{workload} rolled out.", str(progress))
    if obstacle := _obstacle(found):
        return Outcome(
            "unknown", f"{workload} was changed during its restart, and {obstacle}.", str(progress)
        )
    conditions = found["status"].get("conditions", [])
    if any(condition.get("reason") == "ProgressDeadlineExceeded" for condition in conditions):
        said = [one_line(condition.get("message", ""), 400) for condition in conditions]
        summary = f"The rollout of {workload} is stuck: it passed its progress deadline."
        return Outcome("failed", summary, "\n".join([str(progress), *said]), left_changes=True)
    return None
