"""Backs up an installation while it runs."""

import os
import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile

from django.apps import apps
from django.conf import settings
from django.db import OperationalError, connection
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from audit.recording import audited, record
from core.errors import Refusal
from seconder.backups import tables
from seconder.backups.layout import KEPT_FILES, MANIFEST, TRANSIENT_TABLES, Manifest


def back_up(path: Path, *, actor: str, warn: Callable[[str], None]) -> Manifest:
    """The file appears whole or not at all, readable by its owner only."""
    if path.exists():
        raise Refusal("exists", f"{path} exists. Name a new file.")
    try:
        with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".seconder-backup-") as draft:
            try:
                with audited():
                    record("backup.started", actor=actor, target=path.name)
            except OperationalError as error:  # a full disk is when a backup is needed most
                warn(f"This backup is not in the audit log, which cannot be written: {error}")
            manifest = _write(draft)
            draft.flush()
            os.fsync(draft.fileno())
            os.link(draft.name, path)
    except OSError as error:
        raise Refusal("unwritable", f"Cannot write {path}: {error.strerror}.") from None
    return manifest


def _kept_files() -> list[str]:
    found = [*settings.DATA_DIR.glob("secret_key"), *settings.DATA_DIR.glob("audit/*")]
    names = (path.relative_to(settings.DATA_DIR).as_posix() for path in found if path.is_file())
    return sorted(name for name in names if re.match(KEPT_FILES, name) and not name.endswith(".lock"))


def _write(file: IO[bytes]) -> Manifest:
    leaves = MigrationLoader(connection).graph.leaf_nodes()
    manifest = Manifest(made_at=timezone.now(), migrations=leaves, tables={}, files=_kept_files())
    with ZipFile(file, "w", ZIP_DEFLATED) as archive:
        # Before the rows: a checkpoint that is newer than they are would read as a log whose tail was cut.
        for name in manifest.files:
            archive.writestr(f"files/{name}", (settings.DATA_DIR / name).read_bytes())
        with tables.snapshot():
            for table, model in tables.stored_models(apps).items():
                if table not in TRANSIENT_TABLES:
                    with archive.open(f"tables/{table}.jsonl", "w", force_zip64=True) as member:
                        manifest.tables[table] = tables.dump(model, member)
        archive.writestr(MANIFEST, manifest.model_dump_json(indent=2))
    return manifest
