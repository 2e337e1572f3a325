"""The versions that a service has run: from its recorded changes, or from its workload's revisions."""

from collections import Counter
from datetime import datetime

from django.db.models import QuerySet
from pydantic import BaseModel

from incidents.changes.models import Change
from integrations.excerpts import one_line
from integrations.kubernetes.config import Workload

ROLLBACKS = ("rollback", "revert")
KINDS = ("deploy", "deployment", "release", *ROLLBACKS)
MAX_CHANGES = 200


class Release(BaseModel):
    version: str  # blank if its deploy was recorded without one
    deployed: str = ""  # by whom and when, in words
    rolled_back: bool = False
    # The rest is for Kubernetes.
    key: str = ""
    aliases: list[str] = []
    differences: list[str] = []  # what a rollback to it would change

    def __str__(self) -> str:
        return ", ".join(filter(None, [self.version or "a version that is not on record", self.deployed]))


def _when(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M} UTC"


def recorded(changes: QuerySet[Change]) -> list[Release]:
    """The present one first, then those that it replaced, the latest first, and then those rolled back.

    To deploy an older version again is to roll back all that came after it.
    """
    standing: list[Release] = []  # the oldest first
    undone: dict[str, Release] = {}
    for change in reversed(changes.filter(kind__in=KINDS)[:MAX_CHANGES]):
        version, versions = change.version.strip(), [one.version for one in standing]
        is_return = bool(version) and version in versions
        kept = versions.index(version) + 1 if is_return else len(standing) - (change.kind in ROLLBACKS)
        undone |= {one.version: one for one in standing[kept:]}
        del standing[kept:]
        if not is_return and (version or change.kind not in ROLLBACKS):
            by = f" by {one_line(change.author)}" if change.author else ""
            standing.append(Release(version=version, deployed=f"deployed{by} at {_when(change.time)}"))
    listed = {one.version: one for one in reversed(undone.values())} | {one.version: one for one in standing}
    for version in undone:
        listed[version].rolled_back = True
    present = standing[-1] if standing else Release(version="")
    order = dict.fromkeys([*(one.version for one in reversed(standing)), *listed])
    return [present, *(listed[version] for version in order if version not in ("", present.version))]


def in_cluster(workload: Workload, on_record: list[Release]) -> list[Release]:
    """The present one first. A revision goes by its image's tag, unless another has the same."""
    from integrations.kubernetes import revisions  # loads lightkube

    history = revisions.read(workload)
    tags, records = Counter(one.tag for one in history), {one.version: one for one in on_record}
    releases = []
    for one in history:
        by_number = f"revision {one.numbers[-1]}"
        version = one.tag if one.tag and tags[one.tag] == 1 else by_number
        made = f"created at {_when(datetime.fromisoformat(one.created_at))}"
        record = records.get(version) or Release(version=version, deployed=made)
        about = [record.deployed, "" if version == by_number else by_number, one.cause]
        numbers = [text for number in one.numbers for text in (str(number), f"revision {number}")]
        releases.append(
            Release(
                version=version,
                deployed=", ".join(filter(None, about)),
                rolled_back=one.rolled_back or record.rolled_back,
                key=one.key,
                aliases=[*numbers, *([] if version == by_number else [one.image])],
                differences=revisions.differences(history[0], one),
            )
        )
    return releases
