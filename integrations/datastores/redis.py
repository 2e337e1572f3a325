"""What Redis says in INFO and CLIENT LIST. No key is read."""

from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from integrations.datastores import config
from integrations.datastores.config import Redis
from integrations.datastores.states import MAX_LISTED, Full, Lag, Limit, Memory, RedisState, grouped
from integrations.errors import IntegrationError
from integrations.excerpts import one_line

Info = dict[str, Any]


def inspect(store: Redis) -> RedisState:
    url, seconds = store.filled(), config.TIMEOUT_S

    def ask() -> tuple[Any, Any]:
        limits: Info = {"socket_timeout": seconds, "socket_connect_timeout": seconds}
        with redis.Redis.from_url(url, retry=Retry(NoBackoff(), 0), protocol=2, **limits) as client:
            return client.info(), client.client_list()

    try:
        info, clients = config.within(2 * seconds, ask)
    except (ValueError, TypeError):  # whose message may quote the URL
        raise IntegrationError(
            "Redis's client cannot read its `url`. Check the port and the options."
        ) from None
    except redis.RedisError as error:
        if "max number of clients" in str(error):
            raise Full(one_line(str(error))) from None
        raise IntegrationError(f"Redis could not be asked: {one_line(str(error))}") from None
    keys = [_described(each) for each in clients if each.get("cmd") not in ("client|list", "client")]
    return RedisState(
        version=str(info.get("redis_version", "")),
        limits=[Limit("the server", len(keys), info["maxclients"])] if "maxclients" in info else [],
        clients=grouped(keys),
        replication=_replication(info),
        truncated=len(set(keys)) > MAX_LISTED,
        memory=_memory(info),
        rejected_connections=info.get("rejected_connections", 0),
        blocked_clients=info.get("blocked_clients", 0),
    )


def _described(client: dict[str, str]) -> tuple[str, str, str, str]:
    state = "blocked" if "b" in client.get("flags", "") else "connected"
    host = client.get("addr", "").rpartition(":")[0]
    return one_line(client.get("user", "default")), one_line(client.get("name", "")), host, state


def _memory(info: Info) -> Memory:
    policy = info.get("maxmemory_policy", "")
    expiring = any(
        value.get("expires") for key, value in info.items() if key[:2] == "db" and key[2:].isdecimal()
    )
    return Memory(
        used_bytes=info.get("used_memory", 0) - info.get("mem_not_counted_for_evict", 0),
        limit_bytes=info.get("maxmemory", 0),
        policy=policy,
        can_evict=policy.startswith("allkeys") or (policy.startswith("volatile") and expiring),
        evicted_keys=info.get("evicted_keys", 0),
        refused_writes=info.get("errorstat_OOM", {}).get("count", 0),
    )


def _replication(info: Info) -> list[Lag]:
    if "master_link_status" not in info:
        return []
    if info["master_link_status"] == "up":
        return [Lag("", 0, "streaming")]
    down_s = info.get("master_link_down_since_seconds", -1)  # -1 if it has never been up
    return [Lag("", down_s if down_s >= 0 else None, "not streaming")]
