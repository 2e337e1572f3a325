"""A real PostgreSQL for tests.

`python -m tests.support.postgres COMMAND…` runs a command, such as pytest, with TEST_DATABASE_URL set to one.
"""

import os
import subprocess
import sys

from benchmarks import servers
from tests.support.programs import need


class Postgres(servers.Postgres):
    def _find(self):
        return need(*self.places())


if __name__ == "__main__":
    with Postgres() as server:
        sys.exit(subprocess.call(sys.argv[1:], env={**os.environ, "TEST_DATABASE_URL": server.database()}))
