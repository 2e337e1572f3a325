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


class PgBouncer(Postgres):
    """In transaction mode, before `behind`. Each transaction gets the next of its connections."""

    def __init__(self, behind):
        super().__init__()
        self.behind, self._password, self._account = behind, behind._password, behind._account

    @staticmethod
    def places():
        return ["pgbouncer", "/usr/sbin/pgbouncer"]

    def _command(self):
        (self.folder / "users").write_text(f'"seconder" "{self._password}"\n')
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={self.behind.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = scram-sha-256\nauth_file = users\npool_mode = transaction\nserver_round_robin = 1\n"
        )
        if self._account:
            os.chown(self.folder, self._account["user"], self._account["group"])
        return [str(self.program), "pgbouncer.ini"]


if __name__ == "__main__":
    with Postgres() as server:
        sys.exit(subprocess.call(sys.argv[1:], env={**os.environ, "TEST_DATABASE_URL": server.database()}))
