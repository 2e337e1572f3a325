from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from core import commands
from core.errors import Refusal, listing
from incidents.loading import incidents, oncall, runbooks, services
from incidents.loading.common import Options, Report
from integrations.files.dates import DateStyle, zone_named
from integrations.files.text import FileError

LOADERS = {
    "services": services.load,
    "incidents": incidents.load,
    "runbooks": runbooks.load,
    "oncall": oncall.load,
}
# An option that a load would ignore is refused, so that nobody relies on it.
APPLIES_TO = {
    "prune": ("services", "runbooks", "oncall"),
    "keep": ("services",),
    "unknown_services": ("incidents",),
    "dates": ("incidents", "oncall"),
    "timezone": ("incidents", "oncall"),
    "team": ("oncall",),
    "service": ("oncall",),
}


class Command(commands.Command):
    help = "Load services, incidents, runbooks or an on-call schedule from your files."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("kind", choices=list(LOADERS))
        parser.add_argument("path", type=Path, help="A file; for runbooks, a folder.")
        parser.add_argument(
            "--dry-run", action="store_true", help="Say what would change, and change nothing."
        )
        absent = parser.add_mutually_exclusive_group()
        absent.add_argument(
            "--prune",
            action="store_true",
            help="Remove the runbooks or shifts not in PATH; retire the services that it no longer defines.",
        )
        absent.add_argument("--keep", action="store_true", help="Leave those services working.")
        parser.add_argument(
            "--unknown-services",
            action="store_true",
            help="Load incidents of services that are not loaded, with no service. Everyone sees them.",
        )
        parser.add_argument("--dates", choices=["dmy", "mdy"], help="Which comes first in 01/02/2025.")
        parser.add_argument("--timezone", help="For times without one, such as Europe/Paris. Default: UTC.")
        scope = parser.add_mutually_exclusive_group()
        scope.add_argument("--team", help="The team of shifts that name no team or service.")
        scope.add_argument("--service", help="The service of shifts that name no team or service.")

    def handle(self, *args: Any, **options: Any) -> None:
        kind = options["kind"]
        try:
            report = LOADERS[kind](Path(options["path"]), _options(kind, options))
        except (FileError, Refusal) as error:
            raise Refusal("invalid", f"Nothing was loaded.\n{error}") from None
        self.stdout.write(_describe(report, "shifts" if kind == "oncall" else kind, options["dry_run"]))


def _options(kind: str, given: dict[str, Any]) -> Options:
    for name, kinds in APPLIES_TO.items():
        if given[name] and kind not in kinds:
            raise Refusal("invalid", f"--{name.replace('_', '-')} is for loading {' or '.join(kinds)}.")
    try:
        zone = zone_named(given["timezone"]) if given["timezone"] else None
    except ValueError as error:
        raise Refusal("invalid", f"--timezone: {error}") from None
    return Options(
        dry_run=given["dry_run"],
        prune=given["prune"],
        keep=given["keep"],
        unknown_services=given["unknown_services"],
        dates=DateStyle(given["dates"], zone),
        team=given["team"] or "",
        service=given["service"] or "",
    )


def _describe(report: Report, noun: str, dry_run: bool) -> str:
    would = "would be " if dry_run else ""
    counts = [f"{len(names):,} {would}{change}" for change, names in report.changes.items()]
    if report.unchanged:
        counts.append(f"{report.unchanged:,} unchanged")
    lines = [f"{noun.capitalize()}: {', '.join(counts) or 'none in the file'}."]
    lines += [f"  {change.capitalize()}: {listing(names)}" for change, names in report.changes.items()]
    return "\n".join(
        [*lines, *report.notes, *(["This was a dry run: nothing was changed."] if dry_run else [])]
    )
