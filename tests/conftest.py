import pytest
from django.db import connection

from tests.support import factories
from tests.support.workers import InlineWorkers


@pytest.fixture
def workers(monkeypatch):
    """Stands in for the broker; `workers.drain()` performs what was queued. tests/system uses real ones."""
    inline = InlineWorkers()
    monkeypatch.setattr("core.work.publish", inline.publish)
    return inline


@pytest.fixture
def db(transactional_db, workers):
    """A database whose commits are real, so that locks, rollbacks and on-commit hooks are too."""
    yield
    # Emptying the tables afterwards is what the triggers forbid. They are installed again straight after.
    factories.drop_audit_triggers(connection)


@pytest.fixture
def engineer(db):
    return factories.user("erin", "engineer")


@pytest.fixture
def approver(db):
    return factories.user("ada", "approver")


@pytest.fixture
def admin(db):
    return factories.user("root", "admin")
