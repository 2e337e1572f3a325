"""The product's settings, on a throwaway data folder and deaf to the developer's own environment."""

import atexit
import os
import shutil
import tempfile

from seconder import environment

for _name in list(os.environ):
    if _name.startswith(("SECONDER_", "AGENT_", "DATABASE_URL", "REDIS_URL", "LOKI_", "PROMETHEUS_")):
        del os.environ[_name]
    if _name.endswith("_API_KEY"):
        del os.environ[_name]
environment.read_dotenv = lambda: None
_folder = os.environ["SECONDER_DATA_DIR"] = tempfile.mkdtemp(prefix="seconder-test-")
atexit.register(shutil.rmtree, _folder, ignore_errors=True)
os.environ["DATABASE_URL"] = os.environ.get("TEST_DATABASE_URL", "")

from seconder.settings import *  # noqa: E402, F403
from seconder.settings import DATA_DIR, DATABASES  # noqa: E402

if not os.environ["DATABASE_URL"]:
    # A file, not memory, so that threads meet the real locks. Waiting for the disk would prove nothing.
    DATABASES["default"]["TEST"] = {"NAME": str(DATA_DIR / "db.sqlite3")}
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
AGENT_RETRY_BACKOFF_S = 0.0
AGENT_AUTO_INVESTIGATE = False
