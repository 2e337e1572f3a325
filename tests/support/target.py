"""A service that can really be broken and restarted, with nothing but files."""

from django.utils import timezone

from approvals import decisions, proposing
from approvals.models import Watch
from core.jobs import work
from tests.support import factories

RATIONALE = "The pool is exhausted, and the runbook says to restart."


class Target:
    """Healthy while one file exists. Its restart command counts its own runs, and makes that file."""

    def __init__(self, folder, name="inventory", *, cured=True, **fields):
        self.healthy, self.runs, self.log = (folder / f"{name}.{what}" for what in ("healthy", "runs", "log"))
        self.runs.touch()
        self.log.write_text("2025-01-31T14:00:00Z INFO started\n2025-01-31T14:05:00Z ERROR pool exhausted\n")
        # The command is given only the stem: a file that it names is part of what is signed, and must not change.
        self.stem = str(folder / name)
        script = 'echo run >> "$1.runs"; echo restarted' + '; touch "$1.healthy"' * cured
        self.entry = {
            "status": "down",
            "logs": {"files": [str(self.log)]},
            "health": {"command": ["test", "-e", str(self.healthy)]},
            "restart": {
                "command": ["sh", "-c", script, "sh", self.stem],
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


def watch(workers, clock, seconds, every=10):
    """Performs what is queued, and lets this much time pass for the watches."""
    workers.drain()
    for _ in range(seconds // every):
        clock.advance(every)
        for pk in Watch.objects.filter(state="queued").values_list("pk", flat=True):
            work.perform(Watch._meta.label, pk)
        workers.drain()


class Shop(Target):
    """Also rolls back and scales, and lists each run. It is healthy on any version but `bad`, with any replicas."""

    def __init__(self, folder, name="shop", bad="v2", **fields):
        super().__init__(folder, name, **fields)

        def action(word, unless):
            cure = f'if test "$2" = {unless}; then rm -f "$1.healthy"; else touch "$1.healthy"; fi'
            script = f'echo "$2" >> "$1.runs"; {cure}'
            return {"command": ["sh", "-c", script, "sh", self.stem, word], "healthy_within_s": 0}

        self.entry = {
            "rollback": action("{version}", bad),
            "scale": action("{replicas}", 0) | {"min": 0, "max": 10},
            "approval": {"cooldown_s": 0},
            **self.entry,
        }

    @property
    def ran(self):
        return self.runs.read_text().split()

    def deploy(self, *versions, kind="deploy", author="mia"):
        for version in versions:
            self.service.changes.create(kind=kind, version=version, author=author, time=timezone.now())
        return self


def propose(person, action, **arguments):
    return proposing.propose(user=person, action=action, arguments=arguments, reason="It is down.")


def step(action, name="shop", **arguments):
    return {"action": f"{action}_service", "arguments": {"name": name, **arguments}}
