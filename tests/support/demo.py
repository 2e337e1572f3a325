"""The real `seconder demo`, as a subprocess on a free port and a data folder of its own."""

import os
import re
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import httpx

from seconder.demo.layout import service_url
from tests.support.programs import eventually, free_port

SECONDER = [sys.executable, "-P", "-m", "seconder"]
START_WITHIN_S = 240  # like every time-out here, it only ends a failing test
BANNER_ENDS = "demo break"


def run_seconder(data_dir, *args, **options):
    env = {**os.environ, "SECONDER_DATA_DIR": str(data_dir), "DATABASE_URL": ""}
    return subprocess.run(
        [*SECONDER, *args], env=env, cwd=data_dir, capture_output=True, text=True, timeout=120, **options
    )


def _processes():
    """The parent of each living process, by id."""
    table = subprocess.check_output(["ps", "-A", "-o", "pid=,ppid=,stat="], text=True)
    rows = map(str.split, table.splitlines())
    return {int(pid): int(parent) for pid, parent, state in rows if not state.startswith("Z")}


def still_alive(pids):
    return set(pids) & set(_processes())


class Demo:
    def __init__(self, data_dir, output_path, env):
        self.data_dir = data_dir
        self.folder = data_dir / "demo"
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._output_path = output_path
        self._clients = {}
        self._http = httpx.Client(trust_env=False, timeout=30)
        with output_path.open("w") as output:
            self.process = subprocess.Popen(
                [*SECONDER, "demo", "--port", str(self.port)],
                env={**os.environ, "SECONDER_DATA_DIR": str(data_dir), **env},
                cwd=data_dir,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )

    @property
    def output(self):
        """All that it has printed so far."""
        return self._output_path.read_text()

    @property
    def passwords(self):
        return dict(re.findall(r"^  (oncall|approver|admin) +(\S+) ", self.output, re.MULTILINE))

    def run(self, *args, **options):
        """Runs `seconder ARGS` on the demo's data, and returns the finished process."""
        return run_seconder(self.folder, *args, **options)

    def api(self, user):
        """A client for paths under /api/v1/."""
        if user not in self._clients:
            token = self.run("token", user, check=True).stdout.strip()
            self._clients[user] = httpx.Client(
                base_url=f"{self.url}/api/v1/",
                headers={"Authorization": f"Bearer {token}"},
                trust_env=False,
                timeout=60,
            )
        return self._clients[user]

    def get(self, service, path):
        """Asks one of the shop's services directly."""
        return self._http.get(service_url(self.folder, service) + path)

    def pid(self, service):
        return self.get(service, "/healthz").json()["pid"]

    def family(self):
        """The ids of the demo's process and all its descendants."""
        parents, found = _processes(), {self.process.pid}
        while more := {pid for pid, parent in parents.items() if parent in found} - found:
            found |= more
        return found

    def stop(self):
        for client in [self._http, *self._clients.values()]:
            client.close()
        self.process.terminate()
        try:
            self.process.wait(60)
        finally:
            self.process.kill()


@contextmanager
def running_demo(data_dir=None, env=None):
    """Yields a Demo once it has printed its banner. `env` adds to the environment."""
    with tempfile.TemporaryDirectory(prefix="seconder demo ") as scratch:
        demo = Demo(Path(data_dir or scratch).resolve(), Path(scratch, "output.txt"), env or {})
        try:
            eventually(
                lambda: BANNER_ENDS in demo.output or demo.process.poll() is not None,
                "the demo's banner",
                timeout=START_WITHIN_S,
            )
            assert demo.process.poll() is None, "the demo ended"
            yield demo
        finally:
            demo.stop()
            sys.stdout.write(demo.output)  # pytest shows it beside a failure
