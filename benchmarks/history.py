"""A year of invented incidents, proposals and audit entries, written straight into the tables.

In each table the oldest RARE rows have values that no other row has. A list that walks back from its newest row
to find them reads the whole table, and the same pages are full at every size.
"""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from itertools import chain
from typing import Any

from django.db import connection, transaction
from django.db.models import Model

from accounts.models import Team, User
from agent.models import Conversation
from approvals.models import Decision, Proposal, Requester
from audit.chain import GENESIS, Link, stamp
from audit.checkpoints import checkpoint_file
from audit.models import Entry
from audit.signing import envelope, keys
from incidents.alerts.models import Alert
from incidents.changes.models import Change
from incidents.models import Incident, Service
from incidents.notes.models import Note
from notifications.models import Notification

Row = dict[str, Any]  # by column, as the driver takes it

START, YEAR = datetime(2024, 1, 1, tzinfo=UTC), timedelta(days=366)
RARE, OPEN = 60, 20
SERVICES, TEAMS, PEOPLE = 200, 20, 50
QUIET, BUSY, SECRET = 1, 2, 3  # services, and the teams that own them
STEPS = ["proposal.created", "proposal.approved", "action.started", "action.succeeded"]
EVENTS = STEPS + ["service.status_changed"] * 8 + ["access.signed_in", "incident.opened"] * 4
WORDS = "the pool is exhausted "


def moment(number: int, count: int) -> datetime:
    """Rare rows fill the first day, and the others the rest of the year."""
    if number <= RARE:
        return START + timedelta(minutes=number)
    return START + timedelta(days=1) + (YEAR - timedelta(days=1)) * ((number - RARE) / (count - RARE))


def _time(number: int, count: int) -> str:
    return str(moment(number, count))[:-6]


def _service(number: int) -> int:
    """A quarter of the rows are the busy service's, and a quarter the secret one's."""
    return QUIET if number <= RARE else {0: BUSY, 1: SECRET}.get(number % 4, 4 + number % (SERVICES - 3))


def _store(model: type[Model], rows: Iterable[Row]) -> None:
    """Many times faster than `bulk_create`. Columns that the first row lacks get their defaults."""
    rows = iter(rows)
    first = next(rows)
    rest = [field for field in model._meta.fields if field.column not in first and not field.primary_key]
    defaults = [field.get_db_prep_save(field.get_default(), connection) for field in rest]
    columns = [*first, *(str(field.column) for field in rest)]
    table = f"{model._meta.db_table} ({', '.join(map(connection.ops.quote_name, columns))})"
    values = ([*row.values(), *defaults] for row in chain([first], rows))
    with transaction.atomic(), connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.connection.executemany(
                f"INSERT INTO {table} VALUES ({','.join('?' * len(columns))})", values
            )
            return
        with cursor.copy(f"COPY {table} FROM STDIN") as copy:
            for row in values:
                copy.write_row(row)


def _links(count: int) -> Iterator[Link]:
    """One entry in five belongs to a proposal, whose first entry holds 4 KB of evidence."""
    head, evidence, rationale = (
        GENESIS,
        json.dumps({"evidence": WORDS * 186}),
        json.dumps({"rationale": WORDS * 6}),
    )
    for seq in range(1, count + 1):
        number, place = divmod(seq, len(EVENTS))
        event, actor = ("freeze.set", "founder") if seq <= RARE else (EVENTS[place], f"person{seq % 7}")
        service = f"service{_service(seq)}"
        columns = (
            *(seq, stamp(moment(seq, count)), event, actor, service, service, f"INC-{number + 1:03d}"),
            *(number + 1 if event in STEPS else None, rationale if place else evidence, head),
        )
        head = Link._make((*columns, "")).true_hash()
        yield Link._make((*columns, head))


def fill_audit_log(count: int) -> None:
    columns = [str(field.column) for field in Entry._meta.fields]
    rows = (dict(zip(columns, link, strict=True)) for link in _links(count))
    # As Django spells a time for SQLite.
    _store(
        Entry,
        (row | {"time": str(row["time"])[:-1].replace("T", " ").removesuffix(".000000")} for row in rows),
    )


def fill_checkpoints(count: int) -> None:
    """Evenly over the log, and ending with its last entry."""
    key, previous, entries = keys.current(), "", Entry.objects.count()
    wanted = {entries * number // count for number in range(1, count + 1)}
    with checkpoint_file.own().open("w") as file:
        for seq, hash_ in Entry.objects.order_by("seq").values_list("seq", "hash").iterator():
            if seq in wanted:
                said = {"seq": seq, "hash": hash_, "time": stamp(moment(seq, entries)), "previous": previous}
                line = envelope.seal(checkpoint_file.Checkpoint(type="seconder-checkpoint-1", **said), key)
                file.write(line)
                previous = checkpoint_file.fingerprint(line.encode())


def fill_catalog(count: int) -> None:
    """`count` incidents, each with three alerts, a change, a note, a signed proposal and two conversations."""
    Team.objects.bulk_create(Team(pk=number, name=f"team{number}") for number in range(1, TEAMS + 1))
    people = (
        User(pk=n, username=f"person{n}", is_engineer=True, is_admin=n == 1) for n in range(1, PEOPLE + 1)
    )
    for person in User.objects.bulk_create(people):
        person.teams.add(QUIET if person.pk == PEOPLE else BUSY)
    services = Service.objects.bulk_create(
        Service(
            pk=number,
            name=f"service{number}",
            owner_id=number if number <= SECRET else SECRET + number % (TEAMS - 2),
            restricted=number == SECRET or number % 5 == 0,
        )
        for number in range(1, SERVICES + 1)
    )
    services[BUSY - 1].depends_on.set(services[SECRET - 1 : 10])
    tables = {
        **{Incident: _incident, Alert: _alerts, Change: _change, Note: _note, Conversation: _conversations},
        **{Proposal: _proposal, Requester: _requester, Decision: _decision, Notification: _notification},
    }
    for model, make in tables.items():
        _store(model, (row for number in range(1, count + 1) for row in make(number, count)))


def _incident(number: int, count: int) -> Iterator[Row]:
    yield {
        "number": number,
        "service_id": _service(number),
        "title": "Stock lookups fail",
        "summary": WORDS * 10,
        "severity": "SEV1" if number <= RARE else "SEV3" if number % 3 else "SEV2",
        "status": "investigating" if number <= RARE else "open" if number > count - OPEN else "resolved",
        "opened_at": _time(number, count),
    }


def _alerts(number: int, count: int) -> Iterator[Row]:
    """One in three is of the storm that the first incident was."""
    started = _time(number, count)
    for place, incident in enumerate((1, number, number)):
        yield {
            "incident_id": incident,
            "key": f"{number:031x}{place}",
            "status": "firing" if number <= RARE else "resolved",
            "severity": "SEV2",
            "name": "CrashLooping",
            "labels": '{"alertname": "CrashLooping", "namespace": "shop"}',
            "started_at": started,
        }


def _change(number: int, count: int) -> Iterator[Row]:
    kind = "rollback" if number <= RARE else "deploy"
    yield {"service_id": _service(number), "kind": kind, "summary": WORDS, "time": _time(number, count)}


def _note(number: int, count: int) -> Iterator[Row]:
    yield {"incident_id": 1 if number <= RARE else number, "author_id": 1, "text": WORDS}


def _conversations(number: int, count: int) -> Iterator[Row]:
    """The incident's shared one, and a private one. The last person has none of their own."""
    created = moment(number, count)
    for shared in (False, True):
        yield {
            "id": f"{number:031x}{shared:d}",
            "owner_id": 1 + number % (PEOPLE - 1),
            "incident_id": number,
            "shared": shared,
            "created_at": str(created + timedelta(seconds=shared))[:-6],
        }


def _proposal(number: int, count: int) -> Iterator[Row]:
    yield {
        "id": number,
        "action": "restart_service",
        "title": "Restart the service",
        **dict.fromkeys(("arguments", "facts"), "{}"),
        "evidence": f'[{{"title": "Logs", "result": "{WORDS * 40}"}}]',
        "requested_by_id": 2,
        **dict.fromkeys(("created_at", "expires_at"), _time(number, count)),
        "service_id": _service(number),
        "incident_id": number,
        "request_key": f"{number:064x}",
        "status": "rejected" if number <= RARE else "pending" if number > count - OPEN else "succeeded",
    }


def _requester(number: int, count: int) -> Iterator[Row]:
    yield {"proposal_id": number, "user_id": 2}


def _decision(number: int, count: int) -> Iterator[Row]:
    yield {
        "proposal_id": number,
        "user_id": 3,
        "approved": True,
        "rationale": WORDS,
        "break_glass": number <= RARE,
        "reviewed_by_id": 4 if 2 < number <= RARE else None,
    }


def _notification(number: int, count: int) -> Iterator[Row]:
    yield {
        "subject_type": "proposal",
        "subject_id": number,
        "kind": "proposal",
        "channel": "chat",
        "state": "done",
        "result": "sent" if number % 100 else "failed",
        "started_at": _time(number, count),
    }


@contextmanager
def loading() -> Iterator[None]:
    """Saves time: SQLite keeps no journal meanwhile, and the audit log is indexed afterwards."""
    if connection.vendor == "sqlite":
        connection.connection.executescript(
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -50000"
        )
    with connection.schema_editor() as editor:
        for index in Entry._meta.indexes:
            editor.remove_index(Entry, index)
    yield
    with connection.schema_editor() as editor:
        for index in Entry._meta.indexes:
            editor.add_index(Entry, index)
    if connection.vendor == "postgresql":
        connection.cursor().execute("VACUUM ANALYZE")  # as autovacuum would have
    connection.close()
