"""An installation inside the benchmark's own process."""

import os
from pathlib import Path

import django
from django.core.management import call_command


def set_up(folder: Path, database_url: str = "", **settings: str) -> None:
    """Starts Django on a new data folder. Models can be imported only after this."""
    # Set even when empty, so that `.env` cannot name a real database, broker or channel.
    elsewhere = ("REDIS_URL", "SECONDER_NOTIFY_URLS", "SECONDER_NOTIFY_FILE", "OTEL_EXPORTER_OTLP_ENDPOINT")
    os.environ.update(
        dict.fromkeys(elsewhere, ""),
        DJANGO_SETTINGS_MODULE="seconder.settings",
        SECONDER_DATA_DIR=str(folder),
        DATABASE_URL=database_url,
        **settings,
    )
    django.setup()
    call_command("migrate", verbosity=0)
