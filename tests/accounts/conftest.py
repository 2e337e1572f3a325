import subprocess
import sys
from pathlib import Path

import pytest

from tests.approvals.faults import Clock


@pytest.fixture(scope="session")
def issuer(tmp_path_factory):
    """The address of a real OpenID provider on loopback, whose client is `seconder` with the secret `s3cret`."""
    database = tmp_path_factory.mktemp("provider") / "db.sqlite3"
    program = [sys.executable, "-P", Path(__file__).with_name("openid_provider.py"), database]
    with subprocess.Popen(program, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield f"http://localhost:{int(process.stdout.readline())}"
        finally:
            process.kill()


@pytest.fixture
def clock(monkeypatch):
    return Clock(monkeypatch)
