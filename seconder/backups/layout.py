"""What a backup holds. It is a zip file: `manifest.json`, `tables/NAME.jsonl` and `files/PATH`."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, Field

MANIFEST = "manifest.json"
# In the data folder: the secret key, and the audit log's keys and checkpoints.
KEPT_FILES = r"^(secret_key|audit/\w[\w-]*(\.\w+)*)$"
# These describe running processes and signed-in browsers, which a restored installation does not have.
TRANSIENT_TABLES = ("core_heartbeat", "core_notice", "core_tally", "django_session")


class Manifest(BaseModel):
    format: Literal[1] = 1
    made_at: datetime
    migrations: list[tuple[str, str]]  # the last of each app
    tables: dict[str, int]  # with their numbers of rows
    files: list[Annotated[str, Field(pattern=KEPT_FILES)]]
