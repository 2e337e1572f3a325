"""A workload's revisions, as `kubectl rollout history` lists them, and what differs between two."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from integrations.errors import IntegrationError
from integrations.excerpts import one_line
from integrations.kubernetes.client import Client, Resource
from integrations.kubernetes.config import Workload
from integrations.kubernetes.standing import Rollout

RESTARTED_AT = "kubectl.kubernetes.io/restartedAt"
REVISION = "deployment.kubernetes.io/revision"
CHANGE_CAUSE = "kubernetes.io/change-cause"
MAX_DIFFERENCES = 30
MAX_VALUE = 200
MAX_ROLLOUTS = 5


@dataclass(frozen=True)
class Revision:
    """One pod template. A restart makes a new revision in Kubernetes, and the same one here."""

    key: str  # a digest of the template
    numbers: list[int]  # the latest last
    created_at: str
    rolled_back: bool  # an older one was put back after it
    template: Resource
    annotations: dict[str, str]

    @property
    def image(self) -> str:
        return str(self.template["spec"]["containers"][0]["image"])

    @property
    def tag(self) -> str:
        name = self.image.rpartition("/")[2].partition("@")[0]
        return name.partition(":")[2]

    @property
    def cause(self) -> str:
        return one_line(self.annotations.get(CHANGE_CAUSE, ""))


def is_observed(found: Resource) -> bool:
    """Until this holds, the status still describes the pods from before the last change."""
    return bool(found["status"].get("observedGeneration", 0) >= found["metadata"]["generation"])


def read(workload: Workload) -> list[Revision]:
    client = Client(workload)
    return history(client, client.read())


def history(client: Client, found: Resource) -> list[Revision]:
    """The present one first, then the others by when they last ran."""
    plural = "replicasets" if found["kind"] == "Deployment" else "controllerrevisions"
    alike = defaultdict[str, list[Resource]](list)
    for item in client.list_verbatim(plural, found["spec"]["selector"].get("matchLabels", {})):
        if found["metadata"]["uid"] in (one["uid"] for one in item["metadata"].get("ownerReferences", [])):
            facts = json.dumps(dict(_facts(_template(item))), sort_keys=True)
            alike[hashlib.sha256(facts.encode()).hexdigest()].append(item)
    if not (alike and is_observed(found)):
        raise IntegrationError("Kubernetes has not yet recorded the workload's last change. Try again.")
    numbers = {key: sorted(n for item in items for n in _numbers(item)) for key, items in alike.items()}
    # Times are to the second, and only a ReplicaSet remembers its earlier numbers.
    born = {
        key: (min(item["metadata"]["creationTimestamp"] for item in items), numbers[key][0])
        for key, items in alike.items()
    }
    revisions = []
    for key, items in alike.items():
        latest = max(items, key=number)
        undone = any(born[other] < born[key] and numbers[other][-1] > numbers[key][-1] for other in alike)
        annotations = latest["metadata"].get("annotations", {})
        revisions.append(Revision(key, numbers[key], born[key][0], undone, _template(latest), annotations))
    return sorted(revisions, key=lambda one: -one.numbers[-1])


def _numbers(item: Resource) -> list[int]:
    if "revision" in item:
        return [item["revision"]]
    annotations = item["metadata"].get("annotations", {})
    listed = [*annotations.get(f"{REVISION}-history", "").split(","), annotations.get(REVISION, "")]
    return [int(number) for number in listed if number.isdecimal()] or [0]


def _template(item: Resource) -> Resource:
    """Without what the controller added to it."""
    template: Resource = item.get("data", item)["spec"]["template"]
    template.pop("$patch", None)
    template["metadata"].get("labels", {}).pop("pod-template-hash", None)
    return template


def _facts(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Each value by its path. The items of a list go by their names, where each has its own."""
    if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
        names = [item.get("name") for item in value]
        is_named = all(names) and len(set(names)) == len(names)
        value = dict(zip(names if is_named else range(len(value)), value, strict=True))
    if isinstance(value, dict):
        for key, item in value.items():
            if key != RESTARTED_AT:
                yield from _facts(item, f"{path}.{key}" if path else key)
    elif value is not None:
        yield path, value


def differences(before: Revision, after: Revision) -> list[str]:
    """A variable's value is never shown, since any may be a secret."""
    old, new = dict(_facts(before.template)), dict(_facts(after.template))
    lines = []
    for path in sorted(old | new, key=lambda path: (not path.endswith(".image"), path)):
        if old.get(path) == new.get(path) or path.split(".")[-2:] == [old.get(path) or new[path], "name"]:
            continue
        if ".env." in path and path.endswith(".value"):
            change = "changed" if path in old and path in new else "added" if path in new else "removed"
        else:
            change = " → ".join(one_line(str(side.get(path, "none")), MAX_VALUE) for side in (old, new))
        lines.append(f"{path.removeprefix('spec.')}: {change}")
    more = [f"and {len(lines) - MAX_DIFFERENCES} more"] if len(lines) > MAX_DIFFERENCES else []
    return lines[:MAX_DIFFERENCES] + more


def number(item: Resource) -> int:
    """Of a ReplicaSet or a ControllerRevision."""
    return _numbers(item)[-1]


def rollouts(items: list[Resource]) -> list[Rollout]:
    """When each of a workload's newest revisions last went out, and whether it was new then."""
    made = sorted(items, key=lambda item: (item["metadata"]["creationTimestamp"], _numbers(item)[0]))
    templates = [dict(_facts(_template(item))) for item in made]
    born = [templates.index(template) for template in templates]
    found: list[Rollout] = []
    for place in sorted(range(len(made)), key=lambda place: -number(made[place]))[:MAX_ROLLOUTS]:
        item, own = made[place], number(made[place])
        earlier = [(n, other) for other, each in enumerate(made) for n in _numbers(each) if n < own]
        before = max(earlier)[1] if earlier else None
        kind: Literal["deploy", "rollback", "restart"] = "deploy"
        if before is not None and born[place] <= born[before]:
            kind = "restart" if born[place] == born[before] else "rollback"
        time = item["metadata"]["creationTimestamp"]
        if before is not None and (before > place or len(_numbers(item)) > 1):
            # Nothing records when one is used again. Its own last edit moves with each scaling; that of the
            # one that it emptied does not.
            emptied = made[before].get("spec", {}).get("replicas") == 0 and number(made[before]) < own
            time = _last_edit(made[before] if emptied else item)
        shown = Revision("", [own], time, False, _template(item), {})
        # However late it was last edited, it went out before those that followed it.
        went_out = min([datetime.fromisoformat(time), *(newer.time for newer in found)])
        found.append(Rollout(kind, own, shown.image, shown.tag, went_out))
    return found


def _last_edit(item: Resource) -> str:
    edits = item["metadata"].get("managedFields", [])
    times = [each["time"] for each in edits if "time" in each and not each.get("subresource")]
    return str(max(times, default=item["metadata"]["creationTimestamp"]))
