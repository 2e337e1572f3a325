"""A real Redis for tests: `with Redis() as server: settings.REDIS_URL = server.url()`."""

from benchmarks import servers
from tests.support.programs import need


class Redis(servers.Redis):
    def _find(self):
        return need(*self.places())
