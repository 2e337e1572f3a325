import pytest

from tests.support import factories
from tests.support.alerts import Monitor


@pytest.fixture
def monitor(target):
    return Monitor()


@pytest.fixture
def incidents(admin):
    """All of them, oldest first, as the API gives them."""
    api = factories.api(admin)
    return lambda: api.get("/api/v1/incidents/").json()["results"][::-1]
