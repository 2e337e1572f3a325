"""`python -m tests.releases.make` stores a small data folder made by this version, as `VERSION.zip`.

Run it once for each release. An earlier release's file is never made again.
"""

import shutil
import tempfile
from importlib.metadata import version
from pathlib import Path

from tests.support.programs import eventually
from tests.support.stack import Remote, Stack

SERVICE = {
    "name": "inventory",
    "owner": "fulfilment",
    "status": "down",
    "restart": {"command": ["echo", "restarted"], "cwd": "/"},
}


def fill(stack):
    stack.load_services(SERVICE)
    stack.add_user("erin", "engineer")
    stack.add_user("ada", "approver", "auditor")
    stack.add_user("monitor", "sender")
    Path(stack.scratch, "service-down.md").write_text("# Service down\n\nRestart it.\n")
    stack.run("load", "runbooks", "service-down.md", check=True)
    stack.start()
    erin, ada, monitor = map(stack.api, ("erin", "ada", "monitor"))
    monitor.post("changes/", json={"service": "inventory", "version": "1.4.2"}).raise_for_status()
    monitor.post("alerts/generic/", json={"title": "Stock lookups fail", "service": "inventory"})
    erin.post("incidents/INC-001/notes/", json={"text": "Café orders first."}).raise_for_status()
    chat = Remote(erin).send("Restart inventory")
    chat.until("waiting_approval")
    signature = {"rationale": "The runbook says so.", "digest": ada.get("proposals/1/").json()["digest"]}
    ada.post("proposals/1/approve/", json=signature).raise_for_status()
    eventually(lambda: ada.get("proposals/1/").json()["status"] == "succeeded")
    chat.until("idle")
    stack.stop()
    stack.run("audit", "checkpoint", check=True)


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as scratch,
        Stack(Path(scratch), AGENT_AUTO_INVESTIGATE="false") as stack,
    ):
        fill(stack)
        Path(stack.folder, "receipt.json").write_text(stack.run("audit", "receipt", "1", check=True).stdout)
        stack.run("backup", str(stack.folder / "backup.zip"), check=True)
        stack.sql("VACUUM")
        shutil.rmtree(stack.folder / "queue")
        shutil.make_archive(str(Path(__file__).with_name(version("seconder"))), "zip", stack.folder)
