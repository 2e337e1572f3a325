"""Which stored service each entry of the services file is, and which are retired. All inside `audited()`."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from core.errors import Refusal
from core.text import quote
from incidents.loading.common import Options, check_each
from incidents.models import Service

if TYPE_CHECKING:
    from incidents.loading.services import Entry


def match(entries: Mapping[str, "Entry"], stored: Mapping[str, Service]) -> dict[str, Service]:
    """The stored service of each entry that has one: under its name, or else a previous one, the newest first."""
    found = {}
    claimed: dict[str, str] = {}

    def check(name: str) -> None:
        entry = entries[name]
        for old in entry.previous_names:
            if old in entries:
                cause = f"previous_names has {quote(old)}, which this file still defines."
                cure = "To pass a name on, rename its service in one load and use the name in a later one."
                raise entry.row.error(f"{cause} {cure}", "previous_names")
            if (other := claimed.setdefault(old, name)) != name:
                raise entry.row.error(f"{quote(old)} is a previous name of {other} too.", "previous_names")
        earlier = [stored[old] for old in entry.previous_names if old in stored]
        newest = max(earlier, key=lambda one: (not one.retired_at, one.pk), default=None)
        if service := stored.get(name, newest):
            found[name] = service

    check_each(entries, check)
    # An older copy of a file must not bring an old name back to life beside the renamed service.
    for service in set(stored.values()) - set(found.values()):
        if not service.retired_at:
            for name in entries.keys() & service.previous_names:
                cure = f"To rename it back, add `previous_names: [{service}]`."
                raise entries[name].row.wrong("name", f"is a previous name of {service}. {cure}")
    return found


def to_retire(
    path: Path, entries: Mapping[str, "Entry"], others: list[Service], options: Options
) -> list[Service]:
    """`others` are the live services that the file does not define. One with no file on record may be another's."""
    old_names = {name for entry in entries.values() for name in entry.previous_names}
    superseded = [one for one in others if one.name in old_names]
    missing = [
        one
        for one in others
        if one not in superseded and one.source and Path(one.source).resolve() == path.resolve()
    ]
    if missing and not (options.prune or options.keep):
        raise Refusal(
            "invalid",
            f"{path.name} once defined services that it now lacks: {', '.join(map(str, missing))}.\n"
            "For a rename, put the old name in `previous_names`. Otherwise --prune retires them, "
            "and --keep leaves them working.",
        )
    return superseded + missing if options.prune else superseded
