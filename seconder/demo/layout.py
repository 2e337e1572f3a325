"""Writes the shop's own files, and those that describe it to Seconder as any user's would."""

import json
import re
import secrets
import socket
import sys
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path
from string import Template

from seconder.demo.shop import PAYMENTS_CONFIG, PORTS_FILE, SERVICES

FILES = Path(__file__).with_name("files")


def write(folder: Path) -> None:
    ports = _free_ports(*SERVICES, "supervisord")
    (folder / "logs").mkdir()
    (folder / PORTS_FILE).write_text(json.dumps(ports))
    write_payments_config(folder)

    programs = (_fill("program.conf", name=name) for name in (*SERVICES, "shoppers"))
    manager = _fill("supervisord.conf", password=secrets.token_hex(16), **ports)
    (folder / "supervisord.conf").write_text("".join([manager, *programs]))

    supervisorctl = f"{json.dumps(sys.executable, ensure_ascii=False)}, -m, supervisor.supervisorctl"
    services = _fill("services.yaml", supervisorctl=supervisorctl, **ports)
    (folder / "services.yaml").write_text(services, encoding="utf-8")
    history = re.sub(r"\{(\d+)h(\d+)m ago\}", _time_ago, (FILES / "incidents.csv").read_text())
    (folder / "incidents.csv").write_text(history)
    # Not copytree, which would carry over the modes of a read-only installation.
    (folder / "runbooks").mkdir()
    for runbook in (FILES / "runbooks").iterdir():
        (folder / "runbooks" / runbook.name).write_bytes(runbook.read_bytes())


def write_payments_config(folder: Path, addition: str = "") -> None:
    """By a rename, since payments may be reading it."""
    draft = folder / f"{PAYMENTS_CONFIG}.draft"
    draft.write_text((FILES / PAYMENTS_CONFIG).read_text() + addition)
    draft.replace(folder / PAYMENTS_CONFIG)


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


def _time_ago(match: re.Match[str]) -> str:
    then = datetime.now(UTC) - timedelta(hours=int(match[1]), minutes=int(match[2]))
    return then.isoformat(timespec="seconds")
