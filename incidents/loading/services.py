"""The services file: the only source of commands, paths and addresses."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from django.utils import timezone
from pydantic import TypeAdapter, ValidationError

from accounts.actions import ensure_team
from audit.recording import COMMAND_LINE, record
from core.errors import listing
from core.text import explain, quote, storable
from core.web import live
from incidents.loading import defaults, renaming
from incidents.loading.common import Options, Report, applying, check_each, notes_on
from incidents.models import MAX_SLUG, MAX_SUMMARY, SERVICE_NAME, Service
from incidents.response import merging
from incidents.service_settings import ApprovalRules, ServiceSettings
from integrations.files.documents import Block
from integrations.files.rows import Layout, Row, fold
from integrations.files.tables import parse_table
from integrations.files.text import read_text

FACTS = ("name", "previous_names", "description", "owner", "restricted", "status", "depends_on", "runbook")
KEYS = (*FACTS, *ServiceSettings.model_fields)
LAYOUT = Layout("services", dict.fromkeys(KEYS, ()), ("name",), strict=True, defaults=True)
NAME_RULE = "must be up to 100 letters, digits and . _ -, starting with a letter or digit."
FIRST_STATUSES = [status for status in Service.Status.values if status != Service.Status.RESTARTING]


@dataclass(frozen=True)
class Entry:
    row: Row
    name: str
    previous_names: list[str]
    description: str
    owner: str
    restricted: bool
    status: str
    depends_on: list[str]
    runbook: str
    config: dict[str, Any]


def load(path: Path, options: Options) -> Report:
    table = parse_table(path, read_text(path), LAYOUT)
    entries: dict[str, Entry] = {}

    def check_keys(row: Row) -> None:
        # A CSV row holds no unknown column, so there the header's are blamed on it.
        unknown = [key for key in table.extra if key in row.values or (row.line and not row.lines)]
        if unknown:
            raise row.error(f"unknown key {quote(unknown[0])}. Keys: {listing(KEYS)}.", unknown[0])

    def read(row: Row) -> None:
        check_keys(row)
        name = _name(row)
        row = defaults.apply(table.defaults, row, name) if table.defaults else row
        entry = _entry(row, name, path.absolute().parent.resolve())
        if (first := entries.setdefault(entry.name, entry)) is not entry:
            raise row.wrong("name", f"is already used at {first.row.place}.")

    if table.defaults:
        check_keys(table.defaults)
        defaults.check(table.defaults, len(table.rows))
    check_each(table.rows, read)
    report = Report(notes=notes_on(table))
    with applying(options):
        stored = {
            one.name: one for one in Service.objects.select_related("owner").prefetch_related("depends_on")
        }
        found = renaming.match(entries, stored)
        defined = set(found.values())
        others = [one for one in stored.values() if one not in defined and not one.retired_at]
        retiring = renaming.to_retire(path, entries, others, options)
        kept = {one.name: one for one in others if one not in retiring}
        known = {*entries, *kept}
        check_each(entries.values(), lambda entry: _check_dependencies(entry, known))
        for service in retiring:
            _retire(service, kept, report)
        _apply(entries, found | kept, report)
        Service.objects.filter(name__in=entries).update(source=storable(str(path.absolute())))
        if report.changes:
            live.announce("services")
        if separated := merging.separate_restricted(actor=COMMAND_LINE):
            names = listing(map(str, separated))
            report.notes.append(f"Unmerged, since a service is now restricted to other people: {names}.")
    if kept:
        report.notes.append(f"Not in this file, and left alone: {listing(kept)}.")
    return report


def _name(row: Row) -> str:
    name = row.words("name").lower()
    if not name:
        raise row.error("name is missing.")
    if not re.fullmatch(SERVICE_NAME, name):
        raise row.wrong("name", NAME_RULE)
    return name


def _entry(row: Row, name: str, folder: Path) -> Entry:
    previous_names = row.names("previous_names")
    if wrong := [old for old in previous_names if not re.fullmatch(SERVICE_NAME, old)]:
        raise row.error(f"{quote(wrong[0])} in previous_names {NAME_RULE}", "previous_names")
    status = fold(row.words("status")) or Service.Status.UNKNOWN.value
    if status not in FIRST_STATUSES:
        raise row.wrong("status", f"must be one of {listing(FIRST_STATUSES)}.")
    try:
        restricted = TypeAdapter(bool).validate_python(row.words("restricted") or False)
    except ValidationError:
        raise row.wrong("restricted", "must be true or false.") from None
    owner = row.words("owner", 100)
    if restricted and not owner:
        raise row.error("a restricted service needs an owner: the team that may see it.", "restricted")
    return Entry(
        row=row,
        name=name,
        previous_names=previous_names,
        description=row.text("description", MAX_SUMMARY),
        owner=owner,
        restricted=restricted,
        status=status,
        depends_on=row.names("depends_on"),
        runbook=row.words("runbook", MAX_SLUG),
        config=_config(row, folder),
    )


def _check_dependencies(entry: Entry, known: set[str]) -> None:
    for name in entry.depends_on:
        if name == entry.name:
            raise entry.row.error(f"{name} cannot depend on itself.", "depends_on")
        if name not in known:
            cause = f"depends_on names {quote(name)}, which is no live service. Services: {listing(sorted(known))}."
            raise entry.row.error(cause, "depends_on")


def _config(row: Row, folder: Path) -> dict[str, Any]:
    sections = {
        key: value for key, value in row.values.items() if key not in FACTS and value not in (None, "")
    }
    try:
        settings = ServiceSettings.model_validate(storable(sections), context={"base": folder})
    except ValidationError as error:
        # The line of the deepest key that the first finding names.
        value: Any = sections
        lines = dict(row.lines or {})
        section = str(next(iter(error.errors()[0]["loc"]), ""))
        for key in error.errors()[0]["loc"]:
            if isinstance(value, Block) and key in value:
                lines[section] = value.lines[str(key)]
            value = value.get(key) if isinstance(value, dict) else None
        raise replace(row, lines=lines).error(explain(error), section) from None
    return settings.model_dump(mode="json", exclude_defaults=True)


def _state(service: Service, depends_on: list[str]) -> dict[str, Any]:
    """What the file says of a service. Approval rules are spelt out, so a return to the default shows."""
    return {
        "name": service.name,
        "previous_names": service.previous_names,
        "retired": bool(service.retired_at),
        "description": service.description,
        "owner": service.owner.name if service.owner else None,
        "restricted": service.restricted,
        "depends_on": depends_on,
        "runbook": service.runbook,
        **service.config,
        "approval": ApprovalRules().model_dump(mode="json") | service.config.get("approval", {}),
    }


def _log(event: str, service: Service, **data: Any) -> None:
    record(event, actor=COMMAND_LINE, target=service.name, service=service.name, **data)


def _retire(service: Service, kept: dict[str, Service], report: Report) -> None:
    service.retired_at = timezone.now()
    service.save(update_fields=["retired_at"])
    _log("service.retired", service)
    report.retired.append(service.name)
    if needing := [name for name, other in kept.items() if service in other.depends_on.all()]:
        report.notes.append(f"Take {service} out of `depends_on` for {listing(needing)}.")


def _apply(entries: dict[str, Entry], services: dict[str, Service], report: Report) -> None:
    """`services` are the stored ones that stay, by the name that each is to have."""
    owners = dict.fromkeys(entry.owner for entry in entries.values() if entry.owner)
    teams = {name: ensure_team(name, actor=COMMAND_LINE) for name in owners}
    taken = {*entries, *Service.objects.values_list("name", flat=True)}
    touched = []
    for entry in entries.values():
        service = services.setdefault(entry.name, Service(name=entry.name, status=entry.status))
        before = service.pk and _state(service, sorted(other.name for other in service.depends_on.all()))
        had = {*service.names, *(old for old in entry.previous_names if old not in taken)}
        service.name, service.previous_names = entry.name, sorted(had - entries.keys())
        if service.retired_at:  # what was last known of its health is old
            service.retired_at, service.status_since = None, timezone.now()
            service.status, service.status_detail = entry.status, ""
        service.description, service.runbook, service.config = entry.description, entry.runbook, entry.config
        service.owner, service.restricted = teams.get(entry.owner), entry.restricted
        after = _state(service, entry.depends_on)
        if before == after:
            report.unchanged += 1
            continue
        service.save()
        touched.append(entry)
        _record(service, before, after, report)
    for entry in touched:
        services[entry.name].depends_on.set(services[name] for name in entry.depends_on)


def _record(service: Service, before: Any, after: dict[str, Any], report: Report) -> None:
    if not before:
        report.added.append(service.name)
        _log("service.created", service, after=after | {"status": service.status})
        return
    # Named as well as shown, since masking a secret can make the two sides look alike.
    changed = [key for key in before | after if before.get(key) != after.get(key)]
    report.changed.append(f"{service} ({', '.join(changed)})")
    before, after = ({key: side.get(key) for key in changed} for side in (before, after))
    _log("service.changed", service, changed=changed, before=before, after=after)
