import pytest
from django.core.asgi import get_asgi_application

from tests.support.served import Served


@pytest.fixture(scope="module")
def site():
    """Seconder's address, on this process's database."""
    with Served(get_asgi_application()) as served:
        yield served.url
