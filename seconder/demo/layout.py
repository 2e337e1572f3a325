"""Writes the shop's own files, and those that describe it to Seconder as any user's would."""

import json
import re
import secrets
import shlex
import socket
import sys
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from string import Template

from seconder.demo.shop import ACCESS_FILE, GOOD_RELEASE, PAYMENTS_CONFIG, PORTS_FILE, SERVICES, VERSION_FILE

FILES = Path(__file__).with_name("files")
PROMETHEUS_FLAGS = "--config.file=prometheus.yml --storage.tsdb.path=metrics --storage.tsdb.retention.time=1d"


def write(folder: Path, *, metrics: bool = False, prometheus: str | None = None) -> None:
    """With `metrics`, each service has named queries. `prometheus` is a program to run beside the shop."""
    ports = _free_ports(*SERVICES, "supervisord", "prometheus")
    (folder / "logs").mkdir()
    (folder / PORTS_FILE).write_text(json.dumps(ports))
    (folder / VERSION_FILE).write_text(GOOD_RELEASE)
    (folder / "deploy.sh").write_text(
        _fill("deploy.sh", python=shlex.quote(sys.executable)), encoding="utf-8"
    )
    (folder / "prometheus.yml").write_text(_fill("prometheus.yml", **ports))
    write_payments_config(folder)

    commands = {name: f"%(ENV_SHOP)s {name}" for name in (*SERVICES, "shoppers")}
    if prometheus:
        (folder / "prometheus").symlink_to(Path(prometheus).absolute())  # so that no path needs escaping
        commands["prometheus"] = (
            f"./prometheus {PROMETHEUS_FLAGS} --web.listen-address=127.0.0.1:{ports['prometheus']}"
        )
    programs = (_fill("program.conf", name=name, command=command) for name, command in commands.items())
    manager = _fill("supervisord.conf", password=secrets.token_hex(16), **ports)
    (folder / "supervisord.conf").write_text("".join([manager, *programs]))

    supervisorctl = f"{json.dumps(sys.executable, ensure_ascii=False)}, -m, supervisor.supervisorctl"
    queries = {
        f"{name}_metrics": _fill("metrics.yaml", name=name).rstrip() if metrics else "" for name in SERVICES
    }
    services = _fill("services.yaml", supervisorctl=supervisorctl, **ports, **queries)
    (folder / "services.yaml").write_text(services, encoding="utf-8")
    now = datetime.now(UTC)
    for table in ("incidents.csv", "oncall.csv"):
        dated = re.sub(r"\{(\d+)h(\d+)m (ago|ahead)\}", partial(_time, now), (FILES / table).read_text())
        (folder / table).write_text(dated)
    # Not copytree, which would carry over the modes of a read-only installation.
    (folder / "runbooks").mkdir()
    for runbook in (FILES / "runbooks").iterdir():
        (folder / "runbooks" / runbook.name).write_bytes(runbook.read_bytes())


def write_payments_config(folder: Path, addition: str = "") -> None:
    _replace(folder / PAYMENTS_CONFIG, (FILES / PAYMENTS_CONFIG).read_text() + addition)


def write_access(folder: Path, *, url: str, sender: str, reader: str) -> None:
    _replace(folder / ACCESS_FILE, json.dumps({"url": url, "sender": sender, "reader": reader}))


def _replace(path: Path, text: str) -> None:
    """By a rename, since another process may be reading it."""
    draft = path.with_suffix(".draft")
    draft.write_text(text)
    draft.replace(path)


def shop_command(folder: Path) -> list[str]:
    return [sys.executable, "-P", "-m", "seconder.demo.shop.manager", str(folder)]


def service_url(folder: Path, name: str) -> str:
    return f"http://127.0.0.1:{json.loads((folder / PORTS_FILE).read_text())[name]}"


def _fill(template: str, /, **values: object) -> str:
    return Template((FILES / template).read_text()).substitute(values)


def _free_ports(*names: str) -> dict[str, int]:
    with ExitStack() as held:  # all at once, so that they differ
        return {
            name: held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
            for name in names
        }


def _time(now: datetime, match: re.Match[str]) -> str:
    span = timedelta(hours=int(match[1]), minutes=int(match[2]))
    return (now - span if match[3] == "ago" else now + span).isoformat(timespec="seconds")
