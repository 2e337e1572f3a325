"""A real PostgreSQL on a free loopback port, in a temporary folder.

with Postgres() as server:
    url = server.database()  # new and empty; for DATABASE_URL, or TEST_DATABASE_URL

`python -m tests.support.postgres COMMAND…` runs a command, such as pytest, with TEST_DATABASE_URL set to one.
"""

import itertools
import os
import pwd
import secrets
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import psycopg

from tests.support.programs import eventually, free_port, need

# Waiting for the disk would prove nothing here.
SETTINGS = ["listen_addresses=127.0.0.1", "unix_socket_directories=", "fsync=off", "shared_buffers=32MB"]


def programs():
    """The folder of initdb, pg_dump and the rest. Debian keeps it off the PATH."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
    return Path(need("initdb", *reversed(debian))).resolve().parent


def _account():
    """PostgreSQL refuses to run as root."""
    if os.geteuid():
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


class Postgres:
    def __enter__(self):
        self.programs, self.port, self._password = programs(), free_port(), secrets.token_hex(16)
        self._numbers = itertools.count(1)
        with ExitStack() as cleanup:
            # Not pytest's tmp_path, which only its owner may enter.
            self.folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="seconder-pg-")))
            self._create()
            cleanup.callback(self.stop)
            self.start()
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *error):
        self._cleanup.close()

    def _create(self):
        password = self.folder / "password"
        password.write_text(self._password)
        if account := _account():
            for path in (self.folder, password):
                os.chown(path, account["user"], account["group"])
        options = "-D data -U seconder -A scram-sha-256 --pwfile password -E UTF8 --locale C.UTF-8 --no-sync"
        command = [self.programs / "initdb", *options.split()]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, **account)
        assert done.returncode == 0, done.stderr

    def start(self):
        """After `stop`, it comes back with the same data and port."""
        options = [f"--{setting}" for setting in (*SETTINGS, f"port={self.port}")]
        with (self.folder / "log").open("a") as log:
            command = [self.programs / "postgres", "-D", "data", *options]
            self.process = subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log, **_account())
        eventually(self._answers, "PostgreSQL", 120)

    def _answers(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        try:
            return self.sql("SELECT 1")
        except psycopg.OperationalError:
            return False

    def stop(self):
        self.process.send_signal(signal.SIGINT)  # SIGTERM would wait for every client to leave
        self.process.wait(120)

    def url(self, database="postgres"):
        return f"postgresql://seconder:{self._password}@127.0.0.1:{self.port}/{database}"

    def database(self):
        """The URL of a new, empty database."""
        name = f"seconder_{next(self._numbers)}"
        self.sql(f"CREATE DATABASE {name}")
        return self.url(name)

    def sql(self, statement, url=None):
        with psycopg.connect(url or self.url(), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else []


if __name__ == "__main__":
    with Postgres() as server:
        sys.exit(subprocess.call(sys.argv[1:], env={**os.environ, "TEST_DATABASE_URL": server.database()}))
