import pytest

from tests.approvals.entry_points import Api, Page, now
from tests.support.target import Shop, sign


@pytest.fixture(params=[Page, Api], ids=["page", "api"])
def entry_point(request):
    return request.param()


@pytest.fixture
def shop(db, tmp_path):
    """Down since v2 was deployed."""
    return Shop(tmp_path).create().deploy("v1", "v2")


@pytest.fixture
def carry_out(approver, workers):
    def run(proposal):
        sign(approver, proposal)
        workers.drain()
        return now(proposal)

    return run
