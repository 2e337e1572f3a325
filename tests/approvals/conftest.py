import pytest

from tests.approvals.entry_points import Api, Page
from tests.approvals.faults import Clock
from tests.support import factories
from tests.support.target import propose_restart


@pytest.fixture(params=[Page, Api], ids=["page", "api"])
def entry_point(request):
    return request.param()


@pytest.fixture
def proposal(engineer, target):
    return propose_restart(engineer)


@pytest.fixture
def second(db):
    """Another approver."""
    return factories.user("bo", "approver")


@pytest.fixture
def clock(monkeypatch):
    return Clock(monkeypatch)
