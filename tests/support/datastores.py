"""A real PostgreSQL and Redis to break, which Seconder reaches with the rights that the manual gives it."""

import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg

from tests.support.postgres import Postgres
from tests.support.programs import eventually

MANUAL = (Path(__file__).parents[2] / "docs/metrics.md").read_text()
SLOTS = 17  # less the three for superusers


class Orders(Postgres):
    CHEAP = (*Postgres.CHEAP, f"max_connections={SLOTS + 3}")

    def __enter__(self):
        super().__enter__()
        self.sql(re.search(r"```sql\n(.*?)```", MANUAL, re.S)[1])
        self.sql(
            "CREATE ROLE shop LOGIN PASSWORD 'choose one'; CREATE ROLE reports LOGIN PASSWORD 'choose one';"
            "CREATE TABLE orders (id int, email text); INSERT INTO orders VALUES (1, ''), (2, '');"
            "GRANT ALL ON orders TO shop, reports"
        )
        return self

    def url_of(self, user="seconder_watch"):
        return f"postgresql://{user}:choose%20one@127.0.0.1:{self.port}/postgres"

    @contextmanager
    def clients(self):
        with ThreadPoolExecutor(SLOTS) as pool:
            clients = Clients(self, pool)
            try:
                yield clients
            finally:
                others = (
                    "FROM pg_stat_activity WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()"
                )
                self.sql(f"SELECT pg_terminate_backend(pid) {others}")
                eventually(lambda: not self.sql(f"SELECT 1 {others}"))
        for connection in clients.opened:
            connection.close()


class Clients:
    def __init__(self, server, pool):
        self.server, self.pool, self.opened = server, pool, []

    def connect(self, user="reports"):
        url = self.server.url() if user == "seconder" else self.server.url_of(user)
        self.opened.append(psycopg.connect(url, application_name=f"{user}-job"))
        return self.opened[-1]

    def hold(self, statement="UPDATE orders SET email = 'ann@example.com' WHERE id = 1", user="reports"):
        connection = self.connect(user)
        connection.execute(statement)
        return connection

    def wait(self, statement="UPDATE orders SET email = 'bob@example.com' WHERE id = 1", user="shop"):
        """Returns the future of a statement that is now waiting for a lock."""
        connection = self.connect(user)
        connection.autocommit, pid = True, connection.info.backend_pid
        future = self.pool.submit(connection.execute, statement)
        eventually(
            lambda: self.server.sql(f"SELECT 1 FROM pg_locks WHERE pid = {pid} AND waitstart IS NOT NULL")
        )
        return future

    def fill(self, user="reports"):
        with suppress(psycopg.OperationalError):
            while True:
                self.connect(user)


class Replica(Postgres):
    def __init__(self, primary):
        super().__init__()
        self.primary, self._password, self._account = primary, primary._password, primary._account

    def _command(self):
        if self._account:
            shutil.chown(self.folder, self._account["user"], self._account["group"])
        programs = self.program.resolve().parent
        copy = [
            programs / "pg_basebackup",
            "-d",
            self.primary.url(),
            *["-D", "data", "-R", "-N", "-c", "fast"],
        ]
        subprocess.run(copy, cwd=self.folder, check=True, **self._account)
        settings = [f"--{setting}" for setting in (*self._settings, f"port={self.port}")]
        return [str(programs / "postgres"), "-D", "data", *settings]


def watch_redis(server):
    """The URL of the manual's user."""
    server.ask(*re.search(r"ACL SETUSER.*", MANUAL)[0].split())
    return f"redis://seconder:choose-one@127.0.0.1:{server.port}"
