import pytest

from tests.approvals.entry_points import Api, Page


@pytest.fixture(params=[Page, Api], ids=["page", "api"])
def entry_point(request):
    return request.param()
