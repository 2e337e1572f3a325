"""The Seconder under test. It is set up with its commands, and used through its API."""

import subprocess
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from typing import Any

import httpx

from benchmarks.game_day.estate import APPS, WORKERS, Estate
from benchmarks.servers import free_port
from benchmarks.setups import FILL, SECONDER, environment, tokens_in

Json = dict[str, Any]


class Installation:
    def __init__(self) -> None:
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.http = httpx.Client(base_url=f"{self.url}/api/v1/", timeout=30, trust_env=False)

    def start(self, estate: Estate, stack: ExitStack) -> None:
        env = environment(None, "") | {
            "AGENT_MODEL": "",
            "SECONDER_DATA_DIR": str(estate.folder / "seconder"),
            "SECONDER_URL": self.url,
            "SECONDER_NOTIFY_FILE": str(estate.folder / "channels.yaml"),
            "SECONDER_API_REQUESTS_PER_MINUTE": "10000",
            "PROMETHEUS_URL": estate.prometheus.url(),
            "ORDERS_DB_URL": estate.database_url("watch"),
        }
        there: dict[str, Any] = {"env": env, "cwd": estate.folder, "text": True}
        self.tokens = tokens_in(
            subprocess.check_output([*SECONDER, "shell", "--no-imports", "-c", FILL], **there)
        )
        estate.write("token", self.tokens["monitor"])
        start, end = (datetime.now(UTC) + timedelta(hours=hours) for hours in (-1, 12))
        estate.write("rota.csv", f"person,start,end\nerin,{start.isoformat()},{end.isoformat()}\n")
        subprocess.run([*SECONDER, "load", "oncall", "rota.csv"], check=True, capture_output=True, **there)
        log = stack.enter_context((estate.folder / "seconder.log").open("w"))
        up = [*SECONDER, "up", "--port", str(self.port)]
        process = stack.enter_context(
            subprocess.Popen(up, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **there)
        )
        stack.callback(process.terminate)

    def is_ready(self) -> bool:
        try:
            return self.http.get(f"{self.url}/readyz").is_success
        except httpx.TransportError:
            return False

    def record_what_runs(self) -> None:
        yesterday = (datetime.now(UTC) - timedelta(days=1)).isoformat()
        for app in APPS:
            self.report_change(app, "deploy", "1.0", time=yesterday)
            self.report_change(app, "scale", str(WORKERS[app]), time=yesterday)

    def report_change(self, service: str, kind: str, version: str = "", **more: str) -> None:
        """As CI would."""
        self.post(
            "monitor", "changes/", service=service, kind=kind, version=version, **more
        ).raise_for_status()

    def get(self, path: str) -> Json:
        headers = {"Authorization": f"Bearer {self.tokens['erin']}"}
        return dict(self.http.get(path, headers=headers).raise_for_status().json())

    def post(self, person: str, path: str, **body: str) -> httpx.Response:
        return self.http.post(path, json=body, headers={"Authorization": f"Bearer {self.tokens[person]}"})
