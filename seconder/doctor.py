"""What `seconder doctor` checks. A check says what it found, or raises with the cure."""

import os
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from typing import Literal

from django.conf import settings
from django.core.management.base import CommandError
from django.db import Error, connection
from django.utils import timezone

from accounts.models import Role, Team, User
from accounts.queries import people
from accounts.sso import provider
from agent import model_choice
from agent.governor import controls, judge, policy
from agent.protocols.mcp import allowing
from approvals import forecast
from audit import triggers
from audit.checkpoints import checkpoint_file, checkpointing
from core import commands, pool
from core.errors import Refusal, listing
from core.jobs import heartbeats
from core.pubsub import redis_pubsub
from incidents import health
from incidents.alerts import watchdogs
from incidents.models import Service
from integrations import datastores, logs, prometheus
from integrations.alerts import alertmanager_api
from integrations.errors import IntegrationError
from integrations.excerpts import one_line
from integrations.files.text import FileError
from masking import mask_secrets
from notifications import channels, delivery

# How many PostgreSQL connections each role opens, with its pool at the default size and full.
CONNECTIONS = {"tools": 23, "actions": 8} | dict.fromkeys(["web", "agent", "scheduler"], pool.MAX_SIZE)


@dataclass(frozen=True)
class Finding:
    level: Literal["ok", "warn", "FAIL"]
    subject: str
    text: str


def findings() -> Iterator[Finding]:
    database = _checked("database", _database)
    yield database
    yield _checked("broker", _redis if settings.REDIS_URL else _queue_folder)
    if database.level == "ok":
        yield _checked("audit log", _audit_triggers)
        yield from _processes()
        yield from _sharing()
        yield from _checkpoints()
        yield _people()
        yield from _services()
        yield from _watchdogs()
        yield from _tools()
        yield from _policy()
    if os.environ.get("PROMETHEUS_URL", "").strip():
        yield _checked("Prometheus", prometheus.check)
    if alertmanager_api.is_configured():
        yield _checked("Alertmanager", alertmanager_api.check)
    if settings.OIDC_ISSUER:
        yield _checked("single sign-on", provider.check)
    if settings.AGENT_MCP_URL or allowing.allowed():
        yield _checked("MCP server", allowing.check)
    yield from _channels()
    yield _checked("model", _model)
    if settings.AGENT_JUDGE_MODEL:
        yield _checked("judge", judge.check)


def _checked(subject: str, check: Callable[[], str]) -> Finding:
    try:
        return Finding("ok", subject, mask_secrets(check()))
    except (IntegrationError, Refusal) as error:
        return Finding("FAIL", subject, mask_secrets(str(error)))


def _database() -> str:
    embedded = connection.vendor == "sqlite"
    try:
        commands.Command().prepare()
    except CommandError as error:
        raise IntegrationError(str(error)) from None
    except (Error, OSError) as error:
        cure = (
            "Check SECONDER_DATA_DIR, or restore a backup."
            if embedded
            else "Check DATABASE_URL and the server."
        )
        raise IntegrationError(f"It cannot be used: {one_line(str(error))}. {cure}") from None
    return f"{connection.display_name} answers, and its schema is current."


def _redis() -> str:
    if error := redis_pubsub.trouble():
        said = one_line(str(error)).rstrip(".")
        raise IntegrationError(f"Redis cannot be used: {said}. Check REDIS_URL and the server.")
    return "Redis answers."


def _queue_folder() -> str:
    folder = settings.DATA_DIR / "queue"
    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            file.write(b"room for a message")
    except OSError as error:
        cure = "Free some space, or check the folder's owner."
        raise IntegrationError(f"Cannot write in {folder}: {error.strerror}. {cure}") from None
    return f"{folder} takes messages."


def _audit_triggers() -> str:
    if faults := triggers.faults():
        raise IntegrationError(
            f"Entries can be changed: {listing(faults)}. Run `seconder migrate`, then `seconder audit verify`."
        )
    return "The database refuses to change or remove an entry."


def _processes() -> Iterator[Finding]:
    running = heartbeats.live_roles()
    for role in heartbeats.ROLES:
        name = f"worker {role}" if role in heartbeats.WORKER_ROLES else role
        if role in running:
            yield Finding("ok", name, "It is running.")
        else:
            yield Finding("FAIL", name, f"None is running. Start `seconder up`, or `seconder {name}`.")


def _sharing() -> Iterator[Finding]:
    if trouble := heartbeats.key_trouble():
        yield Finding("FAIL", "secret key", trouble)
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SHOW max_connections")
            allowed = int(cursor.fetchone()[0])
        wanted = sum(CONNECTIONS[role] for role in heartbeats.living().values_list("role", flat=True))
        text = f"With every pool busy, these processes want about {wanted}, and PostgreSQL allows {allowed}."
        if wanted > allowed:
            yield Finding("warn", "connections", f"{text} Raise its max_connections.")
        else:
            yield Finding("ok", "connections", text)


def _checkpoints() -> Iterator[Finding]:
    """A running scheduler signs a checkpoint at start-up and at each interval, so a shared folder has a recent one."""
    found = checkpointing.last_finding()
    if found and found.problem:
        yield Finding("FAIL", "checkpoints", f"{found.problem} Run `seconder audit verify`.")
    elif "scheduler" in heartbeats.live_roles():
        yield _checked("checkpoints", _fresh_checkpoint)


def _fresh_checkpoint() -> str:
    last, folder = checkpoint_file.latest(), checkpoint_file.own().parent
    overdue = timezone.now() - timedelta(seconds=settings.CHECKPOINT_INTERVAL_S) - heartbeats.GONE_AFTER
    if not last or datetime.fromisoformat(last.time) < overdue:
        raise IntegrationError(
            f"A scheduler is running, but {folder} has no recent checkpoint. "
            "Every process must share that folder with the scheduler, as a mount or a link."
        )
    return f"The scheduler's checkpoints arrive in {folder}."


def _people() -> Finding:
    active = [set(person.roles) for person in people().filter(is_active=True)]
    for role in (Role.ADMIN, Role.ENGINEER, Role.APPROVER):
        if not any(role in roles for roles in active):
            return Finding(
                "warn", "people", f"Nobody is an {role}. Run `seconder adduser NAME --role {role}`."
            )
    if sum(bool({Role.ENGINEER, Role.APPROVER} & roles) for roles in active) < 2:
        cure = "Run `seconder adduser NAME --role approver`."
        return Finding("warn", "people", f"One person cannot both propose and sign. {cure}")
    return Finding("ok", "people", "There is an admin, and a second person to sign.")


def _services() -> Iterator[Finding]:
    services = list(Service.objects.filter(retired_at=None))
    if not services:
        yield Finding("warn", "services", "None is loaded. Run `seconder load services FILE`.")
    for service in services:
        if source := service.settings.logs:
            yield _checked(f"logs of {service}", partial(logs.check, source))
        if found := health.ask(service):
            # A service may really be down, which is no fault in the set-up.
            text = mask_secrets(f"It is {found.status}. {found.detail}")
            yield Finding("ok" if found.status == "operational" else "warn", f"health of {service}", text)
        if store := service.settings.datastore:
            yield _checked(f"datastore of {service}", partial(datastores.check, store))
        if service.settings.metrics:
            yield _metrics(service)
        for action in filter(
            None, (service.settings.restart, service.settings.rollback, service.settings.scale)
        ):
            yield _checked(f"{action.noun} of {service}", partial(forecast.executor, action))


def _metrics(service: Service) -> Finding:
    subject, now, empty = f"metrics of {service}", timezone.now(), []
    for name, query in service.settings.queries.items():
        try:
            if not prometheus.query_range(query, since=now - timedelta(hours=1), until=now).series:
                empty.append(name)
        except IntegrationError as error:
            return Finding("FAIL", subject, mask_secrets(f"{name}: {error}"))
    if empty:
        return Finding("warn", subject, f"No series in the last hour for {listing(empty)}. Check the labels.")
    return Finding("ok", subject, "Each query has series.")


def _watchdogs() -> Iterator[Finding]:
    if quiet := list(map(str, watchdogs.quiet())):
        cure = "Check Prometheus and Alertmanager."
        yield Finding("warn", "monitoring", f"It has gone quiet: {listing(quiet)} stopped arriving. {cure}")


def _tools() -> Iterator[Finding]:
    for summary in controls.summaries():
        tool, subject = summary.tool, f"tool {summary.tool.name}"
        cure = f"Review it, then run `seconder tools pin {tool.name}`."
        if summary.pin == "changed":
            yield Finding("FAIL", subject, f"It changed after it was pinned, and is blocked. {cure}")
        elif summary.wants_a_pin:
            yield Finding("warn", subject, f"It is unpinned, so a change would go unnoticed. {cure}")
        if summary.state.disabled:
            yield Finding(
                "warn", subject, "It is switched off. An admin can switch it on, on the Tools page."
            )
        if tool.check:
            yield _checked(f"transport of {tool.name}", tool.check)


def _channels() -> Iterator[Finding]:
    try:
        found = channels.load()
    except FileError as error:
        yield Finding("FAIL", "notifications", str(error))
        return
    if not found:
        yield Finding("warn", "notifications", "Nobody is told of a proposal. Set SECONDER_NOTIFY_URLS.")
    for channel in found:
        yield _checked(f"channel {channel.name}", partial(_channel, channel))


def _channel(channel: channels.Channel) -> str:
    delivery.service_of(channel)
    return f"Its URL is understood. `seconder notify test {channel.name}` sends to it."


def _policy() -> Iterator[Finding]:
    known = {
        "users": User.objects.values_list("username", flat=True),
        "teams": Team.objects.values_list("name", flat=True),
        "services": Service.objects.filter(retired_at=None).values_list("name", flat=True),
    }
    for number, rule in enumerate(policy.current().rules, 1):
        for kind, names in known.items():
            if unknown := set(map(str.lower, getattr(rule, kind))) - set(map(str.lower, names)):
                text = (
                    f"It names {kind} that do not exist: {listing(sorted(unknown))}. Check AGENT_POLICY_FILE."
                )
                yield Finding("warn", f"policy rule {number}", text)


def _model() -> str:
    if choice := model_choice.configured():
        from agent.runtime import probe  # loads ADK, which is slow

        return probe.check(choice)
    return "The built-in investigator answers. Set AGENT_MODEL for free conversation."
