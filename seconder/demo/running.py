"""Sets the demo up in an empty data folder, and runs it."""

import io
import signal
from collections.abc import Callable
from pathlib import Path

from django.core.management import call_command
from django.core.management.base import CommandError

from accounts import tokens
from accounts.actions import add_user, generate_password
from accounts.models import Role, Team
from audit.recording import COMMAND_LINE
from seconder.demo import faults, layout, monitor
from seconder.runtime import serving

HOST = "127.0.0.1"
PEOPLE = {
    "oncall": (Role.ENGINEER, "investigates with the agent, and proposes"),
    "approver": (Role.APPROVER, "signs or rejects proposals"),
    "admin": (Role.ADMIN, "manages people, and reads the audit log"),
}
BANNER = """
The demo is ready at {url} (Ctrl-C stops it)

{people}

The shop's inventory service is down. To bring it back:

  1. Sign in as oncall. Ask "What is broken?", then "Investigate {incident}". It proposes a restart.
  2. In a private window, sign in as approver, open the proposal and sign it.
  3. Sign in as admin to find it in the audit log.

For more trouble, in another terminal: {program} demo break"""


def _fill(folder: Path) -> tuple[str, str]:
    """Loads the files and adds the people. Returns their lines for the banner, and the monitor's token."""
    for path in (folder / "runbooks", folder / "services.yaml", folder / "incidents.csv"):
        call_command("load", path.stem, str(path), stdout=io.StringIO())
    teams = list(Team.objects.values_list("name", flat=True))
    people = []
    for name, (role, job) in PEOPLE.items():
        password = generate_password()
        add_user(name, password=password, roles=[role], teams=teams, actor=COMMAND_LINE)
        people.append(f"  {name:<10}{password}   {job}")
    reporter = add_user("monitor", password=generate_password(), roles=[Role.ENGINEER], actor=COMMAND_LINE)
    return "\n".join(people), tokens.issue(reporter, actor=COMMAND_LINE)


def run(folder: Path, port: int, *, program: str, say: Callable[[str], None]) -> None:
    with serving.listen(HOST, port):  # held, so that no shop service gets this port
        layout.write(folder)
    failures: list[CommandError] = []

    def open_the_shop(url: str) -> None:
        shop = faults.Shop(folder)
        try:
            # A good order first, so that every log shows what normal looks like.
            faults.wait_until(lambda: shop.order() == 200, f"the shop to start (see {folder / 'logs'})")
            people, token = _fill(folder)  # only now, or each service would be recorded as down at first
            monitor.grant_access(folder, url=url, token=token)
            incident = monitor.break_and_report(shop, faults.OPENING_FAULT).incident
            say(BANNER.format(url=url, people=people, incident=incident, program=program))
        except CommandError as error:
            failures.append(error)  # raised only once everything has been stopped in good order
            signal.raise_signal(signal.SIGTERM)

    serving.serve(HOST, port, on_ready=open_the_shop, also={"shop": layout.shop_command(folder)})
    if failures:
        raise failures[0]
