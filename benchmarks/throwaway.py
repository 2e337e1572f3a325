"""An installation inside the benchmark's own process."""

import os
from pathlib import Path

import django
from django.core.management import call_command

# Set though empty, so that `.env` cannot name a real broker or channel.
_ELSEWHERE = ("REDIS_URL", "SECONDER_NOTIFY_URLS", "SECONDER_NOTIFY_FILE", "OTEL_EXPORTER_OTLP_ENDPOINT")


def environment(folder: Path, database_url: str = "") -> dict[str, str]:
    return {
        **os.environ,
        **dict.fromkeys(_ELSEWHERE, ""),
        "DJANGO_SETTINGS_MODULE": "seconder.settings",
        "SECONDER_DATA_DIR": str(folder),
        "DATABASE_URL": database_url,
    }


def set_up(folder: Path, database_url: str = "", **settings: str) -> None:
    """Starts Django on a new data folder. Models can be imported only after this."""
    os.environ.update(environment(folder, database_url), **settings)
    django.setup()
    call_command("migrate", verbosity=0)
