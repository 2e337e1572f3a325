from contextlib import suppress
from datetime import timedelta
from typing import Annotated

from pydantic import BeforeValidator, Field

from accounts.models import User
from approvals import hooks
from approvals.models import Step
from approvals.operations.base import Choices, Json, Known, Plan, Result, no_truth_value
from approvals.operations.configured import (
    SLACK_S,
    ConfiguredOperation,
    ServiceArguments,
    asking_outside,
    service_of,
)
from approvals.operations.targets import MAX_CHOICES
from core.errors import Conflict
from core.templatetags.ui import duration
from core.text import digest
from incidents.models import Service
from integrations.datastores import Postgres, sessions
from integrations.datastores.states import Session, who
from integrations.errors import IntegrationError
from integrations.excerpts import with_details
from integrations.executors.sessions import end

INSPECT = "inspect_datastore"


class TerminateArguments(ServiceArguments):
    pid: Annotated[int, BeforeValidator(no_truth_value)] = Field(ge=1, lt=2**31)


def _age(seconds: int | None) -> str:
    return duration(timedelta(seconds=seconds or 0))


def _identity(found: sessions.Found) -> Json:
    return {"started": found.started, "transaction": found.transaction, "may_end": found.may_end}


def _waiter(each: Session) -> str:
    return f"\n  {each.pid} of {each.user}, for {_age(each.waiting_s)}: {each.query}"


def _details(found: sessions.Found) -> dict[str, str | None]:
    session, blocks = found.session, found.blocks
    more = f"\n  and {blocks - len(found.waiters)} more" if blocks > len(found.waiters) else ""
    waiters = f"{blocks} session{'s' * (blocks > 1)}{''.join(map(_waiter, found.waiters))}{more}"
    return {
        "Client": who(session.user, session.application, session.host),
        "Database": session.database,
        "Age": _age(session.age_s),
        "State": session.state,
        "Transaction": f"open for {_age(session.transaction_s)}, and will be undone"
        if found.transaction
        else "none",
        "Last query": session.query,
        "Blocks": waiters if blocks else "nobody",
    }


def _cautions(found: sessions.Found) -> list[str]:
    if found.session.blocked_by:
        others = ", ".join(map(str, found.session.blocked_by))
        return [f"It is itself waiting for a lock, behind {others}."]
    return [] if found.blocks else ["Nobody is waiting for it, and its client may simply connect again."]


class TerminateDatabaseSession(ConfiguredOperation):
    name = "terminate_database_session"
    description = (
        "Propose ending one PostgreSQL session. Inspect the datastore first. A second person must sign."
    )
    Args = TerminateArguments
    label, section, participle = "ending a session", "postgres", "reached"
    remedy_for = ("lock", "connections")

    def _store(self, user: User, name: str) -> tuple[Service, Postgres]:
        """Its sessions are shown only to someone who may inspect it."""
        service, store = self.target(user, name)
        for check in hooks.on_read:
            check(user, INSPECT, {"name": service.name})
        return service, store

    def choices(self, user: User, arguments: Json) -> dict[str, Choices]:
        found = super().choices(user, arguments)
        if len(found["name"]) == 1:
            with asking_outside():
                clients = sessions.clients(self._store(user, found["name"][0][0])[1], MAX_CHOICES)
            found["pid"] = [
                (
                    str(one.session.pid),
                    f"{one.session.pid}: {one.session.user}, {one.session.state}, blocks {one.blocks}",
                )
                for one in clients
            ]
        return found

    def look(self, user: User, args: TerminateArguments) -> Json:
        service, store = self._store(user, args.name)
        with asking_outside():
            found = sessions.find(store, args.pid)
        if not (found and found.session.is_client):
            raise Conflict("no_session", f"{service} has no client with the process id {args.pid}.")
        if not found.may_end:
            cure = (
                "Only a superuser may end a superuser's."
                if found.is_superuser
                else "Grant it pg_signal_backend."
            )
            raise Conflict("no_executor", f"Seconder's role may not end session {args.pid}. {cure}")
        return {
            "user": found.session.user,
            "details": _details(found),
            "cautions": _cautions(found),
            "facts": _identity(found) | {"executor": digest(service.config[self.section])},
        }

    def plan(self, user: User, args: TerminateArguments, known: Known) -> Plan:
        service, store = self.target(user, args.name)
        action = f"In PostgreSQL at {store.address or service}: pg_terminate_backend({args.pid})"
        return self.planned(
            user,
            service,
            arguments={"name": service.name, "pid": args.pid},
            title=f"End session {args.pid} of {known.seen['user']} on {service}",
            how=with_details(action, known.seen["details"]),
            facts=known.seen["facts"],
            cautions=known.seen["cautions"],
        )

    def facts(self, step: Step) -> Json:
        return self.executor_facts(service_of(step), None)

    def preflight(self, step: Step) -> Json:
        with suppress(IntegrationError):  # the executor asks again, and reports it
            if store := self.action(step):
                found = sessions.find(store, step.arguments["pid"])
                return _identity(found) if found else {"started": None}
        return {}

    def differences(self, then: Json, now: Json) -> list[str]:
        reasons = {
            "started": "That session has ended.",
            "transaction": "That session has moved on to other work since this was proposed.",
            "may_end": "Seconder's role may no longer end that session.",
        }
        moved = [why for name, why in reasons.items() if name in now and then[name] != now[name]]
        return super().differences(then, now) or moved[:1]

    def time_limit(self, step: Step) -> float:
        return SLACK_S

    def run(self, step: Step) -> Result:
        ran = end(self.action(step), step.arguments["pid"], step.facts["started"], step.facts["transaction"])
        return Result.of(ran)

    def change(self, step: Step) -> dict[str, str]:
        return super().change(step) | {"kind": self.name}
