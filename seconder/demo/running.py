"""Sets the demo up in an empty data folder, and runs it."""

import io
import os
import shutil
import signal
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path

from django.core.management import call_command
from django.core.management.base import CommandError
from django.utils import timezone

from accounts import tokens
from accounts.actions import add_user, generate_password
from accounts.models import Role, Team
from accounts.queries import user_named
from audit.recording import COMMAND_LINE
from seconder.demo import breaking, faults, layout
from seconder.demo.shop import GOOD_RELEASE
from seconder.runtime import serving

HOST = "127.0.0.1"
PEOPLE = {
    "oncall": (Role.ENGINEER, "takes incidents, asks the agent, and proposes"),
    "approver": (Role.APPROVER, "signs or rejects proposals"),
    "admin": (Role.ADMIN, "manages people, and reads the audit log"),
}
COLLEAGUE = "robin"  # a second engineer, for the rota and to hand an incident over to
BANNER = """
The demo is ready at {url} (Ctrl-C stops it)

{people}

The shop's inventory service is down. To bring it back:

  1. Sign in as oncall and open {incident}. The agent has found the cause, and proposes a restart.
  2. In a private window, sign in as approver, open the proposal and sign it.
  3. Sign in as admin to find it in the audit log.

For more trouble, in another terminal: {program} demo break"""


def _fill(folder: Path, url: str) -> str:
    """Loads the files, adds the people and gives the shop its tokens. Returns the people's lines for the banner."""
    for name in ("runbooks", "services.yaml", "incidents.csv", "oncall.csv"):
        call_command("load", Path(name).stem, str(folder / name), stdout=io.StringIO())
    teams = list(Team.objects.values_list("name", flat=True))
    people = []
    for name, (role, job) in PEOPLE.items():
        password = generate_password()
        add_user(name, password=password, roles=[role], teams=teams, actor=COMMAND_LINE)
        people.append(f"  {name:<10}{password}   {job}")
    add_user(COLLEAGUE, password=generate_password(), roles=[Role.ENGINEER], teams=teams, actor=COMMAND_LINE)
    sender = add_user("shop", password=generate_password(), roles=[Role.SENDER], actor=COMMAND_LINE)
    layout.write_access(
        folder,
        url=url,
        sender=tokens.issue(sender, label="deploys and alerts", actor=COMMAND_LINE),
        reader=tokens.issue(user_named("oncall"), label="demo break", actor=COMMAND_LINE),
    )
    return "\n".join(people)


def run(folder: Path, port: int, *, program: str, say: Callable[[str], None]) -> None:
    theirs = os.environ.get("PROMETHEUS_URL", "").strip()
    prometheus = None if theirs else shutil.which("prometheus")
    with serving.listen(HOST, port):  # held, so that no shop service gets this port
        layout.write(folder, metrics=bool(theirs or prometheus), prometheus=prometheus)
    if prometheus:
        os.environ["PROMETHEUS_URL"] = layout.service_url(folder, "prometheus")
    failures: list[CommandError] = []

    def open_the_shop(url: str) -> None:
        shop = faults.Shop(folder)
        try:
            # A good order first, so that every log shows what normal looks like.
            faults.wait_until(lambda: shop.order() == 200, f"the shop to start (see {folder / 'logs'})")
            people = _fill(folder, url)  # only now, or each service would be recorded as down at first
            released = timezone.now() - timedelta(days=3)
            shop.report_deploy(GOOD_RELEASE, "Round prices once", time=released.isoformat())
            incident = breaking.break_and_wait(shop, faults.OPENING_FAULT).incident
            say(BANNER.format(url=url, people=people, incident=incident, program=program))
        except CommandError as error:
            failures.append(error)  # raised only once everything has been stopped in good order
            signal.raise_signal(signal.SIGTERM)

    serving.serve(HOST, port, on_ready=open_the_shop, also={"shop": layout.shop_command(folder)})
    if failures:
        raise failures[0]
