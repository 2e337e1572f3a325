"""A real PostgreSQL, Redis and Prometheus, each on a free loopback port, for the benchmarks and the tests.

with Postgres() as server:
    url = server.database()  # new and empty; for DATABASE_URL
"""

import itertools
import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

import httpx
import psycopg
import redis

WITHIN_S = 120


class ServerError(Exception):
    pass


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


class Server(ABC):
    """After `stop`, `start` brings it back on the same port and folder."""

    process: subprocess.Popen[bytes]

    def __init__(self) -> None:
        self.port, self._password = free_port(), secrets.token_hex(16)
        self._account: dict[str, Any] = {}

    @staticmethod
    @abstractmethod
    def places() -> list[str]:
        """Where its program may be."""

    @abstractmethod
    def _command(self) -> list[str]: ...

    @abstractmethod
    def _answers(self) -> bool: ...

    def _find(self) -> str:
        if found := next(filter(None, map(shutil.which, self.places())), None):
            return found
        raise ServerError(f"The program {self.places()[0]} is not installed.")

    def __enter__(self) -> Self:
        self.program = Path(self._find())
        with ExitStack() as cleanup:
            # A folder of its own, since the caller's may be closed to the account that it runs as.
            self.folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="seconder-server-")))
            self._argv = self._command()
            cleanup.callback(self.stop)
            self.start()
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *error: object) -> None:
        self._cleanup.close()

    def start(self) -> None:
        with (self.folder / "log").open("a") as log:
            # In a group of its own, so that Ctrl-C leaves stopping it to its owner.
            self.process = subprocess.Popen(
                self._argv, cwd=self.folder, stdout=log, stderr=log, process_group=0, **self._account
            )
        deadline = time.monotonic() + WITHIN_S
        while not self._answers():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise ServerError(f"{self.program} did not start:\n{(self.folder / 'log').read_text()}")
            time.sleep(0.05)

    def stop(self, how: signal.Signals = signal.SIGINT) -> None:
        """On SIGTERM, PostgreSQL would wait for every client to leave."""
        self.thaw()
        self.process.send_signal(how)
        self.process.wait(WITHIN_S)

    def freeze(self) -> None:
        """Connections are still accepted, and nothing is answered."""
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self) -> None:
        self.process.send_signal(signal.SIGCONT)


class Postgres(Server):
    SETTINGS = ("listen_addresses=127.0.0.1", "unix_socket_directories=")
    # Without fsync, commits outlive the server's crash but not the machine's, which nothing here simulates.
    CHEAP = ("fsync=off", "shared_buffers=32MB")
    _numbers = itertools.count(1)

    def __init__(self, *, stock: bool = False, settings: Iterable[str] = ()) -> None:
        """`stock` keeps PostgreSQL's own settings, for timing."""
        super().__init__()
        self._settings = (*self.SETTINGS, *(() if stock else self.CHEAP), *settings)

    @staticmethod
    def places() -> list[str]:
        """Debian keeps it off the PATH."""
        debian = Path("/usr/lib/postgresql").glob("*/bin/initdb")
        return ["initdb", *map(str, sorted(debian, key=lambda path: -float(path.parts[-3])))]

    def _command(self) -> list[str]:
        password = self.folder / "password"
        password.write_text(self._password)
        if not os.geteuid():  # it refuses to run as root
            nobody = pwd.getpwnam("nobody")
            self._account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for path in (self.folder, password):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
        options = "-D data -U seconder -A scram-sha-256 --pwfile password -E UTF8 --locale C.UTF-8 --no-sync"
        initdb = self.program.resolve()
        made = subprocess.run(
            [initdb, *options.split()], cwd=self.folder, capture_output=True, text=True, **self._account
        )
        if made.returncode:
            raise ServerError(made.stderr)
        settings = [f"--{setting}" for setting in (*self._settings, f"port={self.port}")]
        return [str(initdb.with_name("postgres")), "-D", "data", *settings]

    def _answers(self) -> bool:
        try:
            return bool(self.sql("SELECT 1"))
        except psycopg.OperationalError:
            return False

    def url(self, database: str = "postgres") -> str:
        return f"postgresql://seconder:{self._password}@127.0.0.1:{self.port}/{database}"

    def database(self) -> str:
        """The URL of a new, empty database."""
        name = f"seconder_{next(self._numbers)}"
        self.sql(f"CREATE DATABASE {name}")
        return self.url(name)

    def sql(self, statement: str, url: str | None = None) -> list[Any]:
        with psycopg.connect(url or self.url(), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else []


class Redis(Server):
    """It saves nothing, so it comes back empty."""

    @staticmethod
    def places() -> list[str]:
        return ["redis-server"]

    def _command(self) -> list[str]:
        options = f"--bind 127.0.0.1 --port {self.port} --requirepass {self._password}"
        return [str(self.program), *options.split(), "--save", ""]

    def _answers(self) -> bool:
        try:
            return bool(self.ask("PING"))
        except redis.RedisError:
            return False

    def url(self) -> str:
        return f"redis://:{self._password}@127.0.0.1:{self.port}"

    def ask(self, *command: str) -> Any:
        with redis.Redis.from_url(self.url(), socket_timeout=WITHIN_S) as client:
            return client.execute_command(*command)


class Prometheus(Server):
    def __init__(self, history: Iterable[tuple[str, float, float]] = (), config: str = "{}") -> None:
        """`history` holds a series, a Unix time and a value, with each series' times in order."""
        super().__init__()
        self._history, self._config = history, config

    @staticmethod
    def places() -> list[str]:
        return ["prometheus"]

    def _command(self) -> list[str]:
        (self.folder / "prometheus.yml").write_text(self._config)
        with (self.folder / "history").open("w") as history:
            history.writelines(f"{series} {value} {at:.0f}\n" for series, at, value in self._history)
            history.write("# EOF\n")
        backfill = "tsdb create-blocks-from openmetrics --max-block-duration=1458h history data"
        made = subprocess.run(
            [self.program.with_name("promtool"), *backfill.split()],
            cwd=self.folder,
            capture_output=True,
            text=True,
        )
        if made.returncode:
            raise ServerError(made.stderr)
        options = f"--config.file=prometheus.yml --web.listen-address=127.0.0.1:{self.port}"
        return [
            str(self.program),
            *options.split(),
            "--storage.tsdb.path=data",
            "--storage.tsdb.retention.time=100y",
        ]

    def _answers(self) -> bool:
        try:
            return httpx.get(f"{self.url()}/-/ready", trust_env=False).is_success
        except httpx.HTTPError:
            return False

    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"
