"""The services file: the only source of commands, paths and addresses."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from accounts.actions import ensure_team
from audit.recording import record
from core import live
from core.errors import listing
from core.text import explain, quote, storable
from incidents.loading.common import Options, Report, applying, check_each, notes_on
from incidents.models import MAX_SLUG, MAX_SUMMARY, SERVICE_NAME, Service
from incidents.service_settings import ApprovalRules, ServiceSettings
from integrations.files.documents import Block
from integrations.files.rows import Layout, Row, fold
from integrations.files.tables import parse_table
from integrations.files.text import read_text

FACTS = ("name", "description", "owner", "restricted", "status", "depends_on", "runbook")
LAYOUT = Layout(
    "services", dict.fromkeys([*FACTS, *ServiceSettings.model_fields], ()), ("name",), strict=True
)
FIRST_STATUSES = [status for status in Service.Status.values if status != Service.Status.RESTARTING]


@dataclass(frozen=True)
class Entry:
    row: Row
    name: str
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

    def read(row: Row) -> None:
        # A CSV row holds no unknown column, so there the header's are blamed on it.
        unknown = [key for key in table.extra if key in row.values or (row.line and not row.lines)]
        if unknown:
            raise row.error(f"unknown key {quote(unknown[0])}. Keys: {listing(LAYOUT.columns)}.", unknown[0])
        entry = _entry(row, path.absolute().parent.resolve())
        if (first := entries.setdefault(entry.name, entry)) is not entry:
            raise row.wrong("name", f"is already used at {first.row.place}.")

    check_each(table.rows, read)
    known = {*entries, *Service.objects.values_list("name", flat=True)}
    check_each(entries.values(), lambda entry: _check_dependencies(entry, known))
    report = Report(notes=notes_on(table))
    with applying(options):
        _apply(list(entries.values()), report, options.actor)
    if absent := sorted(known - set(entries)):
        report.notes.append(f"Not in this file, and left alone: {listing(absent)}.")
    return report


def _entry(row: Row, folder: Path) -> Entry:
    name = row.words("name").lower()
    if not name:
        raise row.error("name is missing.")
    if not re.fullmatch(SERVICE_NAME, name):
        raise row.wrong(
            "name", "must be up to 100 letters, digits and . _ -, starting with a letter or digit."
        )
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
        description=row.text("description", MAX_SUMMARY),
        owner=owner,
        restricted=restricted,
        status=status,
        depends_on=_dependencies(row),
        runbook=row.words("runbook", MAX_SLUG),
        config=_config(row, folder),
    )


def _dependencies(row: Row) -> list[str]:
    given = row.values.get("depends_on")
    names = (
        map(str, given) if isinstance(given, list) else re.split(r"[\s,;|]", row.text("depends_on", 20_000))
    )
    return sorted({name.strip().lower() for name in names} - {""})


def _check_dependencies(entry: Entry, known: set[str]) -> None:
    for name in entry.depends_on:
        if name == entry.name:
            raise entry.row.error(f"{name} cannot depend on itself.", "depends_on")
        if name not in known:
            cause = (
                f"depends_on names {quote(name)}, which is no service. Services: {listing(sorted(known))}."
            )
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
        raise Row(row.path, {}, row.line, row.item, lines).error(explain(error), section) from None
    return settings.model_dump(mode="json", exclude_defaults=True)


def _state(service: Service, depends_on: list[str]) -> dict[str, Any]:
    """What the file says of a service. Approval rules are spelt out, so a return to the default shows."""
    return {
        "description": service.description,
        "owner": service.owner.name if service.owner else None,
        "restricted": service.restricted,
        "depends_on": depends_on,
        "runbook": service.runbook,
        **service.config,
        "approval": ApprovalRules().model_dump(mode="json") | service.config.get("approval", {}),
    }


def _apply(entries: list[Entry], report: Report, actor: str) -> None:
    services = {
        each.name: each for each in Service.objects.select_related("owner").prefetch_related("depends_on")
    }
    owners = dict.fromkeys(entry.owner for entry in entries if entry.owner)
    teams = {name: ensure_team(name, actor=actor) for name in owners}
    touched = []
    for entry in entries:
        service = services.setdefault(entry.name, Service(name=entry.name, status=entry.status))
        before = service.pk and _state(service, sorted(other.name for other in service.depends_on.all()))
        service.description, service.runbook, service.config = entry.description, entry.runbook, entry.config
        service.owner, service.restricted = teams.get(entry.owner), entry.restricted
        after = _state(service, entry.depends_on)
        if before == after:
            report.unchanged += 1
            continue
        service.save()
        touched.append(entry)
        _record(service, before, after, report, actor)
    for entry in touched:
        services[entry.name].depends_on.set(services[name] for name in entry.depends_on)
    if touched:
        live.announce("services")


def _record(service: Service, before: Any, after: dict[str, Any], report: Report, actor: str) -> None:
    name = service.name
    if not before:
        report.added.append(name)
        record(
            "service.created",
            actor=actor,
            target=name,
            service=name,
            after=after | {"status": service.status},
        )
        return
    # Named as well as shown, since masking a secret can make the two sides look alike.
    changed = [key for key in before | after if before.get(key) != after.get(key)]
    report.changed.append(f"{name} ({', '.join(changed)})")
    before, after = ({key: side.get(key) for key in changed} for side in (before, after))
    record(
        "service.changed", actor=actor, target=name, service=name, changed=changed, before=before, after=after
    )
