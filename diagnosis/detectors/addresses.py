"""Which service an address, a port or the words of a store's client stand for."""

import re
from collections import defaultdict
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property

from diagnosis.snapshot import Snapshot

FIRST_LINES = 200  # of a log, in which a service says where it listens

_ADDRESS = re.compile(
    r"(?<![\w.:-])([a-z][\w.-]*|\d+(?:\.\d+){3})(?::|\"?\)?,? port[ =])(\d{2,5})\b(?![:.]\d)"
)
_HOST = re.compile(r"[a-z0-9][\w.-]+")
_LISTENS = re.compile(
    r"(?:listen\w*|start\w*|serving|running)\b.{0,60}?(?:\bport(?:\(s\))?\W{1,3}|\bon |[\]\d ]:)(\d{2,5})\b(?![:.]\d)"
)
_SOURCE_FILE = re.compile(r"\.(go|java|py|js|ts|rb|rs|cs|kt|php|c|cc|cpp)$")
_UNRESOLVED = re.compile(
    r"lookup ([\w.-]+)(?: on \S+)?: no such host|(?:unknownhostexception:|enotfound|eai_again) ([\w.-]+)"
    r"|(?:translate host name|host not found in upstream|resolve host:?|failed to resolve) \W?([\w.-]+)"
)


@dataclass(frozen=True)
class Store:
    names: str  # what such a service tends to be called
    port: str
    words: str  # of its clients, and of its own errors as they repeat them


STORES = (
    Store(
        r"postgres|pgsql|\bpg\b|pgbouncer",
        "5432",
        r"psycopg|postgres|\bpq:|\bpgx|asyncpg|psqlexception|npgsql|\bpg::",
    ),
    Store(r"mysql|maria", "3306", r"mysql|mariadb|communications link failure"),
    Store(r"redis|valkey", "6379", r"redis|jedis|lettuce|maxmemory"),
    Store(r"mongo", "27017", r"mongo"),
    Store(r"kafka", "9092", r"kafka"),
    Store(r"rabbit", "5672", r"rabbit|amqp|\bpika\b"),
    Store(r"memcache", "11211", r"memcache"),
    Store(r"elastic|opensearch", "9200", r"elasticsearch|opensearch"),
)


def _host(name: str) -> str:
    return "127.0.0.1" if name == "localhost" else name


class Directory:
    def __init__(self, snapshot: Snapshot) -> None:
        self.services = snapshot.services
        self.addresses: dict[str, set[str]] = defaultdict(set)
        for name, seen in self.services.items():
            for address in seen.addresses:
                host, colon, port = address.partition(":")
                self.addresses[f"{_host(host)}{colon}{port}"].add(name)

    @cached_property
    def stores(self) -> dict[Store, set[str]]:
        """By a service's name, or by its section in the services file."""
        described = {name: " ".join([name, *seen.sources]) for name, seen in self.services.items()}
        return {
            store: {name for name, text in described.items() if re.search(store.names, text)}
            for store in STORES
        }

    @cached_property
    def ports(self) -> dict[str, set[str]]:
        """Behind a proxy or in a container the host differs, and the port is often all that is left."""
        ports: dict[str, set[str]] = defaultdict(set)
        for store, names in self.stores.items():
            ports[store.port] |= names
        for address, names in self.addresses.items():
            ports[address.partition(":")[2]] |= names
        for name, seen in self.services.items():
            for record in seen.log.records[:FIRST_LINES] if seen.log else []:
                if found := _LISTENS.search(record.message[:300].lower()):
                    ports[found[1]].add(name)
        return ports

    def declared(self, text: str) -> set[str]:
        """The services whose address, as the services file gives it, is in the text."""
        said = [f"{_host(host)}:{port}" for host, port in _ADDRESS.findall(text)] + _HOST.findall(text)
        return {name for address in said for name in self.addresses.get(address, ())}

    def by_port(self, text: str) -> set[str]:
        said = [port for host, port in _ADDRESS.findall(text) if not _SOURCE_FILE.search(host)]
        return {name for port in said for name in self.ports.get(port, ())}

    def by_client(self, text: str) -> set[str]:
        return {
            name
            for store, names in self.stores.items()
            if names and re.search(store.words, text)
            for name in names
        }

    def misspelt(self, text: str) -> str | None:
        """The service that was meant, if the text tells of a lookup of nearly its name."""
        found = _UNRESOLVED.search(text)
        host = next(filter(None, found.groups())) if found else ""
        label = re.sub(r"-\d+$", "", host.partition(".")[0])
        if (
            not host
            or label in self.services
            or any(each.partition(":")[0] == host for each in self.addresses)
        ):
            return None
        return next(iter(get_close_matches(label, self.services, n=1, cutoff=0.88)), None)
