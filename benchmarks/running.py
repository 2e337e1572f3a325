"""The real `seconder up`, on throwaway data, with a scripted model."""

import json
import resource
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks import scripted_model
from benchmarks.servers import Postgres, Redis, free_port
from benchmarks.setups import FILL, SECONDER, Servers, environment, tokens_in

EMBEDDED, ON_SERVERS = "embedded", "PostgreSQL and Redis"
SETUPS = (EMBEDDED, ON_SERVERS)
SERVICES = [f"service-{number}" for number in range(20)]
_SIGN_IN = """
from django.test import Client
from accounts.models import User
for _ in range({count}):
    client = Client()
    client.force_login(User.objects.get(username="erin"))
    print(client.session.session_key)
"""


class Running:
    def __init__(self, folder: Path, env: dict[str, str]) -> None:
        self.folder, self.env = folder, env
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        services = [
            {"name": name, "logs": {"files": ["service.log"]}, "restart": {"command": ["true"]}}
            | {"approval": {"cooldown_s": 0}}
            for name in SERVICES
        ]
        (folder / "services.yaml").write_text(json.dumps({"services": services}))
        lines = (f"2025-03-31T14:{minute:02}:00Z INFO served order {minute}\n" for minute in range(60))
        (folder / "service.log").write_text("".join(lines))
        self.tokens = tokens_in(self.shell(FILL))

    def shell(self, code: str) -> str:
        command = [*SECONDER, "shell", "--no-imports", "--command", code]
        return subprocess.check_output(command, env=self.env, cwd=self.folder, text=True)

    def sessions(self, count: int) -> list[str]:
        """The cookies of that many browsers in which erin has signed in."""
        return [f"seconder_session={key}" for key in self.shell(_SIGN_IN.format(count=count)).split()]

    def start(self) -> None:
        """Returns when it says that it is ready. What it logs after that is shown."""
        self.process = subprocess.Popen(
            [*SECONDER, "up", "--port", str(self.port)],
            env=self.env,
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            text=True,
        )
        assert self.process.stdout
        if not any("is ready at" in line for line in self.process.stdout):
            raise RuntimeError("Seconder did not start.")
        threading.Thread(target=sys.stderr.writelines, args=[self.process.stdout], daemon=True).start()

    def stop(self) -> None:
        self.process.terminate()
        self.process.wait()


@contextmanager
def running(setup: str, tools: Mapping[str, str] | None = None) -> Iterator[Running]:
    """`tools` are files for AGENT_TOOLS_DIR, by name."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))  # each open page takes a descriptor
    with ExitStack() as stack:
        folder, servers = Path(stack.enter_context(tempfile.TemporaryDirectory())), None
        if setup == ON_SERVERS:
            servers = Servers(stack.enter_context(Postgres(stock=True)), stack.enter_context(Redis()))
        env = environment(servers, stack.enter_context(scripted_model.serving()))
        env |= {"SECONDER_DATA_DIR": str(folder / "data"), "SECONDER_API_REQUESTS_PER_MINUTE": "100000"}
        env.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
        if tools:
            (folder / "tools").mkdir()
            env["AGENT_TOOLS_DIR"] = str(folder / "tools")
            for name, source in tools.items():
                (folder / "tools" / name).write_text(source)
        site = Running(folder, env)
        stack.callback(site.stop)
        site.start()
        yield site
