"""A service that can really be broken and restarted, with nothing but files."""

from approvals import decisions, proposing
from tests.support import factories

RATIONALE = "The pool is exhausted, and the runbook says to restart."


class Target:
    """Healthy while one file exists. Its restart command counts its own runs, and makes that file."""

    def __init__(self, folder, name="inventory", *, cured=True, **fields):
        self.healthy, self.runs, self.log = (folder / f"{name}.{what}" for what in ("healthy", "runs", "log"))
        self.runs.touch()
        self.log.write_text("2025-01-31T14:00:00Z INFO started\n2025-01-31T14:05:00Z ERROR pool exhausted\n")
        script = 'echo run >> "$1"; echo restarted' + '; touch "$2"' * cured
        self.entry = {
            "status": "down",
            "logs": {"files": [str(self.log)]},
            "health": {"command": ["test", "-e", str(self.healthy)]},
            "restart": {
                "command": ["sh", "-c", script, "sh", str(self.runs), str(self.healthy)],
                "healthy_within_s": 0,
            },
            **fields,
        }
        self.name = name

    def create(self):
        self.service = factories.service(self.name, **self.entry)
        return self

    @property
    def restarts(self):
        return len(self.runs.read_text().split())

    @property
    def status(self):
        self.service.refresh_from_db()
        return self.service.status


def propose_restart(person, name="inventory"):
    return proposing.propose(
        user=person, action="restart_service", arguments={"name": name}, reason="It is down."
    )


def propose_resolving(person, incident="INC-001"):
    return proposing.propose(
        user=person, action="resolve_incident", arguments={"incident_id": incident}, reason="Over."
    )


def sign(person, proposal):
    return decisions.approve(proposal.pk, user=person, rationale=RATIONALE, digest=proposal.digest)
