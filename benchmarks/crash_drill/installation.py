"""Seconder's real processes, each started again when it dies, as systemd would."""

import os
import signal
import sqlite3
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from benchmarks.crash_drill.world import MODEL_TIMEOUT_S, World
from benchmarks.servers import free_port
from benchmarks.setups import FILL, SECONDER, Servers, environment, tokens_in

STOP_WITHIN_S = 30


class Program:
    """One `seconder` process, with its pool."""

    def __init__(self, words: list[str], env: dict[str, str], log: Path) -> None:
        self.words, self.env, self.log = words, env, log
        self._stopping = threading.Event()
        self._lock = threading.Lock()
        self._launch()
        threading.Thread(target=self._keep_running, daemon=True).start()

    def _launch(self) -> None:
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [*SECONDER, *self.words],
                env=self.env,
                cwd=self.log.parent,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def _keep_running(self) -> None:
        while True:
            self.process.wait()
            with self._lock:
                if self._stopping.is_set():
                    return
                self._launch()

    def kill(self) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)

    def kill_children(self) -> bool:
        """The pool's processes die, and their parent lives. False when it has none yet."""
        listed = subprocess.run(["pgrep", "-P", str(self.process.pid)], capture_output=True).stdout.split()
        for child in listed:
            with suppress(ProcessLookupError):
                os.kill(int(child), signal.SIGKILL)
        return bool(listed)

    def ask_to_stop(self) -> None:
        with self._lock:
            self._stopping.set()
        self.process.terminate()

    def await_end(self) -> None:
        try:
            self.process.wait(STOP_WITHIN_S)
        except subprocess.TimeoutExpired:
            self.kill()
            self.process.wait()


class Installation:
    """With servers, each process has a data folder of its own, and shares only the secret key and `audit/`."""

    def __init__(self, folder: Path, world: World, servers: Servers | None) -> None:
        self.folder, self.world, self.servers = folder, world, servers
        self.programs: dict[str, Program] = {}
        self.urls: list[str] = []
        self.tokens: dict[str, str] = {}
        self.env = environment(servers, f"{world.url}/v1") | {
            "SECONDER_CHECKPOINT_INTERVAL_S": "5",
            "AGENT_MODEL_TIMEOUT_S": str(MODEL_TIMEOUT_S),
        }

    def _env_for(self, name: str) -> dict[str, str]:
        data, keys = self.folder / (name if self.servers else "data"), self.folder / "audit"
        data.mkdir(exist_ok=True)
        if self.servers and not (data / "audit").exists():
            keys.mkdir(exist_ok=True)
            (data / "audit").symlink_to(keys)
        return self.env | {"SECONDER_DATA_DIR": str(data)}

    def run(self, *words: str) -> subprocess.CompletedProcess[str]:
        env = self._env_for("commands")
        return subprocess.run([*SECONDER, *words], env=env, cwd=self.folder, capture_output=True, text=True)

    def _start(self, name: str, *words: str) -> None:
        self.programs[name] = Program(list(words), self._env_for(name), self.folder / f"{name}.log")

    def start(self) -> None:
        (self.folder / "services.yaml").write_text(self.world.services_file())
        filled = self.run("shell", "--command", FILL)
        if filled.returncode:
            raise RuntimeError(filled.stderr)
        self.tokens = tokens_in(filled.stdout)
        for number in (1, 2):
            port = free_port()
            self.urls.append(f"http://127.0.0.1:{port}")
            self._start(f"web-{number}", "web", "--port", str(port))
        for number in (1, 2) if self.servers else (1,):
            self._start(f"agent-{number}", "worker", "agent")
            for role in ("tools", "actions"):
                self._start(f"{role}-{number}", "worker", role, "--concurrency", "2")
        self._start("scheduler", "scheduler")

    def stop(self) -> None:
        for program in self.programs.values():
            program.ask_to_stop()
        for program in self.programs.values():
            program.await_end()

    def sql(self, statement: str) -> list[Any]:
        """Straight from the database, so that no check takes Seconder's word."""
        if self.servers:
            return self.servers.postgres.sql(statement, self.env["DATABASE_URL"])
        with closing(sqlite3.connect(self.folder / "data/db.sqlite3", timeout=60)) as database, database:
            return database.execute(statement).fetchall()

    def await_workers(self, within_s: float = 300) -> None:
        deadline, expected = time.monotonic() + within_s, len(self.programs) - len(self.urls)
        while len(self.sql("SELECT 1 FROM core_heartbeat WHERE role != 'web'")) < expected:
            if time.monotonic() > deadline:
                raise RuntimeError(f"The workers did not start. Their logs are in {self.folder}.")
            time.sleep(0.2)


@contextmanager
def installed(folder: Path, servers: Servers | None = None) -> Iterator[Installation]:
    with ExitStack() as stack:
        site = Installation(folder, stack.enter_context(World()), servers)
        stack.callback(site.stop)
        site.start()
        site.await_workers()
        yield site
