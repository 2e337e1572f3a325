"""Looks inside a PostgreSQL or a Redis, and changes nothing."""

from integrations.datastores.config import Postgres, Redis
from integrations.datastores.states import Full, PostgresState, RedisState, State

__all__ = ["Postgres", "Redis", "check", "inspect"]


def inspect(store: Postgres | Redis) -> State:
    """A server with no connection to spare has told what is wrong with it, so that is no failure."""
    from integrations.datastores import postgres, redis  # each loads its driver

    try:
        return postgres.inspect(store) if isinstance(store, Postgres) else redis.inspect(store)
    except Full as full:
        return (PostgresState if isinstance(store, Postgres) else RedisState)(refused=full.said)


def check(store: Postgres | Redis) -> str:
    found = inspect(store)
    if found.refused:
        raise Full(found.refused)
    told = f"{found.product} {found.version} answers, and shows its clients."
    if isinstance(found, PostgresState) and not found.may_signal:
        told += " To end a session, its role needs pg_signal_backend."
    if isinstance(found, PostgresState) and not found.has_reserved_slot:
        told += " It has no reserved slot, so it cannot see who fills a full server."
    return told
