"""What is wrong with a pod, from its status and its warnings."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from integrations.excerpts import one_line
from integrations.kubernetes.client import Resource
from integrations.kubernetes.reads import MAX_MESSAGE_LENGTH, Event, condition, created, is_ready
from integrations.kubernetes.standing import Problem, Trouble

STARTING = timedelta(minutes=3)  # a pod may be unready for this long without a fault
LATELY = timedelta(minutes=15)  # an older warning may be about something that has passed
AGAIN = 3  # restarts
WAITING: dict[str, Trouble] = {
    **dict.fromkeys(["ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull"], "image"),
    **dict.fromkeys(
        ["CreateContainerConfigError", "CreateContainerError", "RunContainerError"], "configuration"
    ),
}


def of_pod(pod: Resource, warnings: list[Event], now: datetime) -> Problem | None:
    """The first that is found, since causes are looked for before their consequences."""
    for trouble, message, died in _troubles(
        pod, [each for each in warnings if each.time > now - LATELY], now
    ):
        about, ended = f"Pod/{pod['metadata']['name']}", died if is_ready(pod) else None
        return Problem(trouble, about, one_line(message, MAX_MESSAGE_LENGTH), created(pod), ended)
    return None


def _troubles(
    pod: Resource, warnings: list[Event], now: datetime
) -> Iterator[tuple[Trouble, str, datetime | None]]:
    def warned(reason: str, *words: str) -> str:
        said = (each.message for each in warnings if each.reason == reason)
        return next((message for message in said if any(word in message for word in words)), "")

    status, scheduled = pod["status"], condition(pod, "PodScheduled")
    if scheduled.get("reason") == "Unschedulable":
        yield "unschedulable", scheduled.get("message", ""), None
    # An init container that has done its work is past its failures.
    containers = [
        each
        for each in (*status.get("initContainerStatuses", []), *status.get("containerStatuses", []))
        if not (each.get("ready") and "terminated" in each.get("state", {}))
    ]
    for each in containers:
        waiting = each.get("state", {}).get("waiting", {})
        if trouble := WAITING.get(waiting.get("reason")):
            yield trouble, f"{waiting['reason']}: {waiting.get('message') or each.get('image')}", None
    unmounted = status.get("phase") == "Pending" and all(
        "waiting" in each.get("state", {}) for each in containers
    )
    if unmounted and (message := warned("FailedMount", "not found", "non-existent")):
        yield "configuration", message, None
    for each in sorted(containers, key=lambda each: bool(each.get("ready"))):
        yield from _deaths(each, warned("Unhealthy", "Liveness", "Startup"), now)
    if status.get("phase") == "Running" and not is_ready(pod):
        probe, since = warned("Unhealthy", "probe"), condition(pod, "Ready").get("lastTransitionTime")
        unready = datetime.fromisoformat(since) if since else created(pod)
        if unready < now - STARTING or (probe and created(pod) < now - STARTING):
            yield "unready", probe or "It is running, and not ready.", None


def _deaths(container: Resource, probe: str, now: datetime) -> Iterator[tuple[Trouble, str, datetime | None]]:
    state, restarts = container.get("state", {}), container.get("restartCount", 0)
    last = state.get("terminated") or container.get("lastState", {}).get("terminated") or {}
    died = datetime.fromisoformat(last["finishedAt"]) if last.get("finishedAt") else None
    looping = state.get("waiting", {}).get("reason") == "CrashLoopBackOff"
    fresh = looping or bool(died and died > now - LATELY)
    ending = f", last with {last.get('reason', 'Error')} and exit code {last.get('exitCode')}" if last else ""
    times = "1 time" if restarts == 1 else f"{restarts} times"
    text = f"Its container {container['name']} has restarted {times}{ending}."
    if last.get("reason") == "OOMKilled" and (fresh or container.get("ready")):
        yield "memory", text, died
    elif fresh and probe:
        yield "liveness", f"{text} {probe}", died
    elif looping or (fresh and (restarts >= AGAIN or ("terminated" in state and last.get("exitCode")))):
        yield "crashing", text, died
