"""nginx, the two applications, PostgreSQL, Redis, Prometheus and Alertmanager, on loopback."""

import json
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from string import Template

from benchmarks.servers import Postgres, Prometheus, ServerError, free_port

FILES = Path(__file__).with_name("files")
APPS = ("shop", "billing")
WORKERS = {"shop": 2, "billing": 8}
CONFIG = 'currency = "EUR"\n'
ROLES = ("shop", "reports", "watch")


class _Template(Template):
    delimiter = "@"  # `$` is the services file's, and the shell's


def _program(*names: str) -> str:
    if found := next(
        filter(None, map(shutil.which, [*names, *(f"/usr/sbin/{name}" for name in names)])), None
    ):
        return found
    raise ServerError(f"The program {names[0]} is not installed.")


class Estate:
    def __init__(self, folder: Path, seconder_url: str, channels_port: int) -> None:
        self.folder = folder
        self.ports = {name: free_port() for name in (*APPS, "web", "cache", "alertmanager")}
        self.values = {**self.ports, "folder": folder, "seconder": seconder_url, "channels": channels_port}
        self.values["python"] = sys.executable
        self.flaws: dict[str, str] = {}

    def start(self, stack: ExitStack) -> None:
        self.postgres = stack.enter_context(Postgres(settings=("max_connections=30", "log_lock_waits=on")))
        self.values["postgres_log"] = self.postgres.folder / "log"
        roles = "".join(f"CREATE ROLE {role} LOGIN PASSWORD '{role}';" for role in ROLES)
        self.postgres.sql(
            f"{roles} GRANT pg_read_all_stats, pg_signal_backend TO watch;"
            "CREATE TABLE orders AS SELECT 1 AS id, 0 AS total; GRANT ALL ON orders TO shop, reports"
        )
        self._write_files()
        command = [sys.executable, "-m", "supervisor.supervisord", "-c", "supervisord.conf"]
        supervisor = stack.enter_context(subprocess.Popen(command, cwd=self.folder))
        stack.callback(supervisor.terminate)
        self.prometheus = stack.enter_context(Prometheus(config=self._filled("prometheus.yml")))

    def _filled(self, file: str, **more: str) -> str:
        return _Template((FILES / file).read_text()).substitute(self.values, **more)

    def _write_files(self) -> None:
        for file in FILES.iterdir():
            if file.name != "program.conf":
                self.write(file.name, self._filled(file.name))
        (self.folder / "control").chmod(0o755)
        self.write("addresses.json", json.dumps({**self.ports, "database": self.database_url("shop")}))
        self.write("releases.json", "{}")
        for app in APPS:
            for setting, value in {
                "version": "1.0",
                "workers": WORKERS[app],
                "toml": CONFIG,
                "noise": 0,
            }.items():
                self.write(f"{app}.{setting}", str(value))
        alertmanager = [_program("prometheus-alertmanager", "alertmanager"), "--config.file=alertmanager.yml"]
        commands = {
            **{app: [sys.executable, "-P", str(Path(__file__).with_name("app.py")), app] for app in APPS},
            "web": [_program("nginx"), "-p", str(self.folder), "-e", "stderr", "-c", "nginx.conf"],
            "cache": [
                _program("redis-server"),
                "--bind",
                "127.0.0.1",
                "--port",
                str(self.ports["cache"]),
                "--dir",
                ".",
            ],
            "alertmanager": [
                *alertmanager,
                "--storage.path=alertmanager",
                "--cluster.listen-address=",
                f"--web.listen-address=127.0.0.1:{self.ports['alertmanager']}",
            ],
        }
        programs = (
            self._filled("program.conf", name=name, command=shlex.join(argv))
            for name, argv in commands.items()
        )
        self.write("supervisord.conf", "".join([self._filled("supervisord.conf"), *programs]))

    def write(self, name: str, text: str) -> None:
        """By a rename, since an application may be reading it."""
        (draft := self.folder / f"{name}.draft").write_text(text)
        draft.replace(self.folder / name)

    def read(self, name: str) -> str:
        return (self.folder / name).read_text().strip()

    def control(self, *words: str) -> str:
        return subprocess.run(["./control", *words], cwd=self.folder, capture_output=True, text=True).stdout

    def release(self, app: str, version: str, flaw: str = "") -> None:
        self.flaws[f"{app} {version}"] = flaw
        self.write("releases.json", json.dumps(self.flaws))
        self.control("set", app, "version", version)

    def database_url(self, role: str) -> str:
        return f"postgresql://{role}:{role}@127.0.0.1:{self.postgres.port}/postgres"
