"""Which stored service each entry of the services file is, and which are retired. All inside `audited()`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

from core.errors import Refusal
from core.text import quote
from incidents.loading.common import Options, check_each
from incidents.models import Service
from integrations.files.rows import Row


class Named(Protocol):
    @property
    def row(self) -> Row: ...
    @property
    def previous_names(self) -> list[str]: ...


def match(entries: Mapping[str, Named], stored: Mapping[str, Service]) -> dict[str, Service]:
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
    path: Path, entries: Mapping[str, Named], found: set[Service], others: list[Service], options: Options
) -> list[Service]:
    """`found` are the stored services that the file defines, and `others` the live ones that it does not."""
    old_names = {name for entry in entries.values() for name in entry.previous_names}
    superseded = [one for one in others if one.name in old_names]
    # Services with no file on record are taken to be from the first file that defines any of them.
    sources = {path.resolve(), *(None for one in found if not one.source)}
    missing = [
        one
        for one in others
        if one not in superseded and (Path(one.source).resolve() if one.source else None) in sources
    ]
    if missing and not (options.prune or options.keep):
        did = "once defined" if all(one.source for one in missing) else "may once have defined"
        raise Refusal(
            "invalid",
            f"{path.name} {did} services that it now lacks: {', '.join(map(str, missing))}.\n"
            "For a rename, put the old name in `previous_names`. Otherwise --prune retires them, "
            "and --keep leaves them working.",
        )
    return superseded + missing if options.prune else superseded
