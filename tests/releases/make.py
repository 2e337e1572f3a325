"""`python -m tests.releases.make` stores three small data folders made by this version.

`VERSION.zip` holds a finished restart, with its receipt and a backup. `pending/VERSION.zip` holds a restart that waits
for a signature. `resolved/VERSION.zip`, from 0.2.0 on, holds an incident from its finding to its postmortem, and a
backup. Run it once for each release. An earlier release's files are never made again.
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
HERE = Path(__file__).parent
CENTURY_S = 100 * 365 * 24 * 3600


def propose(stack):
    stack.load_services(SERVICE)
    stack.add_user("erin", "engineer")
    stack.add_user("ada", "approver", "auditor")
    stack.add_user("monitor", "sender")
    Path(stack.scratch, "service-down.md").write_text("# Service down\n\nRestart it.\n")
    stack.run("load", "runbooks", "service-down.md", check=True)
    stack.start()
    erin, monitor = map(stack.api, ("erin", "monitor"))
    monitor.post("changes/", json={"service": "inventory", "version": "1.4.2"}).raise_for_status()
    monitor.post("alerts/generic/", json={"title": "Stock lookups fail", "service": "inventory"})
    erin.post("incidents/INC-001/notes/", json={"text": "Café orders first."}).raise_for_status()
    chat = Remote(erin).send("Restart inventory")
    chat.until("waiting_approval")
    return chat


def finish(stack):
    chat, ada = propose(stack), stack.api("ada")
    signature = {"rationale": "The runbook says so.", "digest": ada.get("proposals/1/").json()["digest"]}
    ada.post("proposals/1/approve/", json=signature).raise_for_status()
    eventually(lambda: ada.get("proposals/1/").json()["status"] == "succeeded")
    chat.until("idle")
    stack.stop()
    stack.run("audit", "checkpoint", check=True)
    Path(stack.folder, "receipt.json").write_text(stack.run("audit", "receipt", "1", check=True).stdout)
    stack.run("backup", str(stack.folder / "backup.zip"), check=True)


def resolve(stack):
    stack.load_services({"name": "inventory", "owner": "fulfilment"})
    stack.add_user("erin", "engineer")
    stack.add_user("monitor", "sender")
    Path(stack.scratch, "rota.csv").write_text(
        "person,team,start,end\nerin,fulfilment,2020-01-01,2119-12-31\n"
    )
    stack.run("load", "oncall", "rota.csv", check=True)
    stack.start()
    erin, monitor = map(stack.api, ("erin", "monitor"))
    monitor.post("changes/", json={"service": "inventory", "version": "1.4.2"}).raise_for_status()
    monitor.post("alerts/generic/", json={"id": "1", "title": "Stock lookups fail", "service": "inventory"})
    eventually(lambda: erin.get("incidents/INC-001/finding/").json()["ranking"])
    monitor.post("alerts/generic/", json={"id": "1", "status": "resolved"}).raise_for_status()
    for method, route, body in (
        ("POST", "acknowledge", {}),
        ("POST", "assign", {"user": "erin"}),
        ("POST", "updates", {"text": "Orders are delayed."}),
        ("POST", "finding", {"service": "inventory", "text": "Its disk was full."}),
        ("POST", "followups", {"text": "Rotate its logs.", "owner": "erin"}),
        ("POST", "resolve", {"rationale": "The disk was cleared."}),
        ("PUT", "postmortem", {"text": "# Stock lookups\n\nNobody watched the disk."}),
    ):
        erin.request(method, f"incidents/INC-001/{route}/", json=body).raise_for_status()
    stack.stop()
    stack.run("backup", str(stack.folder / "backup.zip"), check=True)


def store(fill, name, **env):
    with (
        tempfile.TemporaryDirectory() as scratch,
        Stack(Path(scratch), **env) as stack,
    ):
        fill(stack)
        stack.stop()
        stack.sql("VACUUM")
        shutil.rmtree(stack.folder / "queue")
        shutil.make_archive(str(name), "zip", stack.folder)


if __name__ == "__main__":
    store(finish, HERE / version("seconder"))
    store(propose, HERE / "pending" / version("seconder"), SECONDER_PROPOSAL_TTL_S=str(CENTURY_S))
    store(resolve, HERE / "resolved" / version("seconder"), AGENT_AUTO_INVESTIGATE="true")
