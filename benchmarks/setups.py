"""The two ways to run Seconder, made from nothing: embedded, or on PostgreSQL and Redis."""

import os
import secrets
import sys
from dataclasses import dataclass

from benchmarks.servers import Postgres, Redis

SECONDER = [sys.executable, "-P", "-m", "seconder"]
PEOPLE = {"erin": "engineer", "ada": "approver", "monitor": "sender"}
# For `seconder shell --command`, in a folder with a services.yaml. It prints a token for each of PEOPLE.
# In one process, since each `seconder` command takes a second to start.
FILL = f"""
from django.core.management import call_command
from accounts import actions, tokens
call_command("migrate", verbosity=0)
call_command("load", "services", "services.yaml")
for name, role in {PEOPLE!r}.items():
    user = actions.add_user(name, password=name * 8, roles=[role], actor="benchmark")
    print(tokens.issue(user, actor="benchmark"))
"""


@dataclass
class Servers:
    postgres: Postgres
    redis: Redis


def environment(servers: Servers | None, model_url: str) -> dict[str, str]:
    """Without the caller's own settings, so that no real database, model or service is touched."""
    theirs = ("SECONDER_", "AGENT_", "LOKI_", "PROMETHEUS_", "OTEL_", "OPENAI_")
    return {name: value for name, value in os.environ.items() if not name.startswith(theirs)} | {
        "DATABASE_URL": servers.postgres.database() if servers else "",
        "REDIS_URL": servers.redis.url() if servers else "",
        "SECONDER_SECRET_KEY": secrets.token_urlsafe(50),
        "AGENT_MODEL": "openai:scripted",
        "AGENT_MODEL_URL": model_url,
        "no_proxy": "127.0.0.1",
    }


def tokens_in(output: str) -> dict[str, str]:
    return dict(zip(PEOPLE, output.split()[-len(PEOPLE) :], strict=True))
