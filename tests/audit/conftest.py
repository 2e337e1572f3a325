import pytest

from tests.audit.support import Installation
from tests.support import factories
from tests.support.target import propose_restart, sign


@pytest.fixture(autouse=True)
def own_folder(settings, tmp_path):
    """Keys and checkpoints must not outlive the log that they belong to."""
    settings.DATA_DIR = tmp_path / "data"
    settings.DATA_DIR.mkdir()


@pytest.fixture
def auditor(db):
    return factories.user("audrey", "auditor")


@pytest.fixture
def restarted(engineer, approver, target, workers):
    """A proposal that was signed, and ran."""
    proposal = propose_restart(engineer)
    sign(approver, proposal)
    workers.drain()
    return proposal


@pytest.fixture(params=["sqlite", "postgresql"])
def installation(request, tmp_path):
    """For real processes, on each database."""
    url = request.getfixturevalue("postgres").database() if request.param == "postgresql" else ""
    return Installation(tmp_path, DATABASE_URL=url)
