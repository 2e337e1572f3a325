"""Restores a backup into an empty database."""

import zlib
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from django.conf import settings
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

from accounts.queries import people
from approvals import execution, transitions
from approvals.freezes import freezing
from approvals.models import Execution, Freeze, Proposal, Status, Watch
from audit import triggers
from audit.recording import audited, record
from audit.signing import folder
from core.commands import RESTORE_MARK
from core.errors import Refusal
from core.text import shorten
from incidents.models import Incident
from notifications.models import Notification
from seconder.backups import tables
from seconder.backups.layout import MANIFEST, TRANSIENT_TABLES, Manifest

# What a database holds when some command has prepared it and nothing was stored since.
_SCAFFOLDING = ("django_migrations", "django_content_type", "auth_permission", *TRANSIENT_TABLES)


def restore(path: Path, *, actor: str, say: Callable[[str], None]) -> None:
    try:
        archive = ZipFile(path)
        manifest = Manifest.model_validate_json(archive.read(MANIFEST))
        members = [
            *(f"files/{name}" for name in manifest.files),
            *(f"tables/{t}.jsonl" for t in manifest.tables),
        ]
        if archive.testzip() or set(members) - set(archive.namelist()):
            raise BadZipFile
    except OSError as error:
        raise Refusal("unreadable", f"Cannot read {path}: {error.strerror}.") from None
    except (BadZipFile, EOFError, KeyError, ValueError, zlib.error):
        raise Refusal(
            "unreadable", f"{path} is damaged, or is not a backup that this version can read."
        ) from None
    if set(manifest.migrations) - set(MigrationExecutor(connection).loader.graph.nodes):
        raise Refusal("too_new", f"{path} was made by a later version. Upgrade Seconder first.")
    _require_empty()
    with archive, connection.cursor() as cursor:
        # Until it is dropped no other command starts, so a restore that is cut short can run nothing twice.
        cursor.execute(f"CREATE TABLE IF NOT EXISTS {RESTORE_MARK} (id integer)")
        _restore_rows(archive, manifest)
        _restore_files(archive, manifest, say)
        call_command("migrate", verbosity=0, skip_checks=True)
        with audited():
            record("backup.restored", actor=actor, target=path.name, made_at=manifest.made_at)
            expired, unknown = _end_unfinished(actor=actor)
            _freeze_for_review(manifest.made_at, actor=actor)
            cursor.execute(f"DROP TABLE {RESTORE_MARK}")
    say(f"Restored {sum(manifest.tables.values()):,} rows, as of {manifest.made_at:%Y-%m-%d %H:%M:%S} UTC.")
    say(f"Pending proposals expired: {expired}. Unfinished executions to be settled: {unknown}.")
    say(_review())


def _end_unfinished(*, actor: str) -> tuple[int, int]:
    """The database does not know what happened after its backup, so nothing that it left open may go on.

    Returns how many proposals expired, and how many now have an unknown outcome.
    """
    pending = list(Proposal.objects.filter(status=Status.PENDING))
    for proposal in pending:
        why = "It was pending in the backup that was restored. Propose it afresh if it is still needed."
        transitions.end(proposal, Status.EXPIRED, why, actor=actor)
    unfinished = list(Execution.objects.exclude(state=Execution.State.DONE))
    for one in unfinished:
        why = "It was unfinished in the backup that was restored, so it may or may not have run."
        execution.abandon(one, why, actor=actor)
    # A rehearsed restore must page nobody.
    Watch.objects.exclude(state=Watch.State.DONE).delete()
    Notification.objects.exclude(state=Notification.State.DONE).delete()
    Incident.objects.exclude(escalate_at=None).update(escalate_at=None)
    return len(pending), len(unfinished)


def _freeze_for_review(made_at: datetime, *, actor: str) -> None:
    """Replaces an earlier freeze on everything, so that only an admin can lift it."""
    reason = (
        f"Restored from a backup of {made_at:%Y-%m-%d %H:%M} UTC. Before lifting this, an admin must repeat "
        "any later change to people, roles, passwords, tokens, services, tools and freezes."
    )
    if earlier := Freeze.objects.filter(service=None).first():
        reason += f" {earlier.set_by} had already frozen writes: {shorten(earlier.reason, 1000)}"
        freezing.remove(earlier, actor=actor)
    freezing.impose(None, reason, actor=actor)


def _review() -> str:
    """The access that has come back, some of which may have been taken away since the backup."""
    lines = [
        "All writes are frozen, and everyone is signed out. Access is as it was in the backup.",
        "Before you start Seconder, review these people and tokens:",
    ]
    for person in people().filter(is_active=True).order_by("username").prefetch_related("tokens"):
        lines.append(f"  {person}: {', '.join(person.roles) or 'no role'}")
        working = (token for token in person.tokens.all() if token.state == "active")
        lines += [f"    token {token.pk} {token.label}".rstrip() for token in working]
    lines += [
        "Repeat what was done since: `seconder disable NAME`, `seconder token NAME --revoke NUMBER`,",
        "`seconder password NAME`, changes of roles and teams, freezes, tools switched off and services loaded.",
        "Then lift the freeze: `seconder freeze --lift`.",
    ]
    return "\n".join(lines)


def _require_empty() -> None:
    present = connection.introspection.table_names()
    if RESTORE_MARK in present:
        return
    with connection.cursor() as cursor:
        for table in sorted(set(present) - set(_SCAFFOLDING)):
            cursor.execute(f"SELECT 1 FROM {connection.ops.quote_name(table)} LIMIT 1")
            if cursor.fetchone():
                raise Refusal(
                    "not_empty",
                    f"This database holds data (in {table}), and a restore overwrites nothing. "
                    "Point SECONDER_DATA_DIR at a new folder, or DATABASE_URL at an empty database.",
                )


def _restore_rows(archive: ZipFile, manifest: Manifest) -> None:
    """Into the schema that they came from. Migrations then bring both up to date, as in any upgrade."""
    executor = MigrationExecutor(connection)
    executor.migrate([(app, None) for app in executor.loader.migrated_apps])
    state = MigrationExecutor(connection).migrate(list(manifest.migrations))
    triggers.install()  # or their absence would be recorded as someone's doing
    models = tables.stored_models(state.apps)
    with transaction.atomic(), connection.cursor() as cursor:
        for table in manifest.tables:
            with archive.open(f"tables/{table}.jsonl") as member:
                tables.load(models[table], member)
        for statement in connection.ops.sequence_reset_sql(no_style(), list(models.values())):
            cursor.execute(statement)


def _restore_files(archive: ZipFile, manifest: Manifest, say: Callable[[str], None]) -> None:
    audit = settings.DATA_DIR / "audit"
    if audit.exists():  # its checkpoints may be the only proof of what happened after the backup
        aside = audit.rename(f"{audit}-until-{timezone.now():%Y%m%dT%H%M%S%f}")
        say(f"The audit keys and checkpoints that were here are now in {aside}.")
    audit.mkdir(mode=0o700)
    for name in manifest.files:
        folder.replace(settings.DATA_DIR / name, archive.read(f"files/{name}"))
