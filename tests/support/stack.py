"""The real `seconder up`, as a subprocess on a free port and a data folder of its own."""

import os
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

import httpx
import yaml

from tests.support.programs import eventually, free_port, system_tier_only

SECONDER = [sys.executable, "-P", "-m", "seconder"]
START_WITHIN_S = 240  # like every time-out here, it only ends a failing test
PASSWORD = "correct horse battery"


def processes():
    """The parent and the command line of each living process, by id."""
    table = subprocess.check_output(["ps", "-A", "-ww", "-o", "pid=,ppid=,stat=,args="], text=True)
    rows = (line.split(maxsplit=3) for line in table.splitlines())
    return {
        int(pid): (int(parent), command) for pid, parent, state, command in rows if not state.startswith("Z")
    }


def still_alive(pids):
    return set(pids) & set(processes())


@cache
def _migrated_database():
    with tempfile.TemporaryDirectory() as scratch:
        stack = Stack(Path(scratch))
        stack.run("migrate", check=True)
        return (stack.folder / "db.sqlite3").read_bytes()


class Stack:
    command = "up"
    ready_when = "is ready at"
    program = SECONDER
    # A service that stays down opens an incident, which is investigated. Both would race the test.
    defaults = {"SECONDER_HEALTH_INTERVAL_S": "3600", "AGENT_AUTO_INVESTIGATE": "false"}

    def __init__(self, folder, *, measured=False, **env):
        """Coverage doubles the time that a process takes to start, so only `measured` ones count towards it."""
        system_tier_only()
        self.scratch = folder
        self.data_dir = self.folder = folder / "data"
        own = {"SECONDER_DATA_DIR": str(self.data_dir), "DATABASE_URL": ""}
        self.env = {**os.environ, **self.defaults, **own, **env}
        if not measured:
            self.env.pop("COVERAGE_PROCESS_CONFIG", None)
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.process = None
        self._clients = {}

    def run(self, *args, **options):
        """Runs `seconder ARGS` on this installation's data, and returns the finished process."""
        env = {**self.env, "SECONDER_DATA_DIR": str(self.folder), **options.pop("env", {})}
        return subprocess.run(
            [*self.program, *args],
            env=env,
            cwd=self.scratch,
            capture_output=True,
            text=True,
            timeout=120,
            **options,
        )

    def skip_first_migration(self):
        """Starts an empty installation on SQLite from a copy, as migrating takes five seconds."""
        if not self.env["DATABASE_URL"] and not (database := self.folder / "db.sqlite3").exists():
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            database.write_bytes(_migrated_database())

    def add_user(self, name, *roles):
        self.skip_first_migration()
        self.run("adduser", name, "--role", *roles, "--password-stdin", input=PASSWORD, check=True)

    def load_services(self, *entries):
        self.skip_first_migration()
        path = self.scratch / "services.yaml"
        path.write_text(yaml.safe_dump({"services": list(entries)}))
        self.run("load", "services", str(path), check=True)

    def start(self):
        with (self.scratch / "output.txt").open("w") as output:
            self.process = subprocess.Popen(
                [*self.program, self.command, "--port", str(self.port)],
                env=self.env,
                cwd=self.scratch,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        eventually(
            lambda: self.ready_when in self.output or self.process.poll() is not None,
            "start-up",
            START_WITHIN_S,
        )
        assert self.process.poll() is None, self.output
        return self

    @property
    def output(self):
        """All that it has printed since it was last started."""
        return (self.scratch / "output.txt").read_text()

    def api(self, user):
        """A client for paths under /api/v1/."""
        if user not in self._clients:
            token = self.run("token", user, check=True).stdout.strip()
            headers = {"Authorization": f"Bearer {token}", "Connection": "close"}
            self._clients[user] = httpx.Client(
                base_url=f"{self.url}/api/v1/", headers=headers, trust_env=False, timeout=90
            )
        return self._clients[user]

    @contextmanager
    def browser(self, user):
        """A client for pages, signed in."""
        with httpx.Client(base_url=self.url, trust_env=False, timeout=90) as client:
            token = client.get("/login/").cookies["seconder_csrf"]
            client.post(
                "/login/", data={"username": user, "password": PASSWORD, "csrfmiddlewaretoken": token}
            )
            yield client

    def sql(self, statement):
        with closing(sqlite3.connect(self.folder / "db.sqlite3", timeout=30)) as database, database:
            return database.execute(statement).fetchall()

    def family(self, root=None):
        """The ids of a process and all its descendants."""
        table, found = processes(), {root or self.process.pid}
        while more := {pid for pid, (parent, _) in table.items() if parent in found} - found:
            found |= more
        return found

    def child(self, words):
        """The id of the supervised process whose command line holds these words."""
        mine = (
            (pid, command) for pid, (parent, command) in processes().items() if parent == self.process.pid
        )
        return next((pid for pid, command in mine if f"seconder {words}" in command), None)

    def stop(self):
        if self.process:
            self.process.terminate()
            try:
                self.process.wait(60)
            finally:
                self.process.kill()
                sys.stdout.write(self.output)  # pytest shows it beside a failure

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for client in self._clients.values():
            client.close()
        self.stop()


class Remote:
    """One person's conversation with a running stack."""

    def __init__(self, api):
        self.api = api
        self.url = f"conversations/{api.post('conversations/').json()['id']}/"

    def send(self, text):
        assert self.api.post(f"{self.url}messages/", json={"text": text}).status_code == 202
        return self

    @property
    def state(self):
        return self.api.get(self.url).json()

    def until(self, status):
        return eventually(
            lambda: (state := self.state)["status"] == status and state, f"a {status} conversation", 120
        )
