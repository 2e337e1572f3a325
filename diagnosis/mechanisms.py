"""The ways in which a service fails, and the words by which a log or a check shows each."""

import re
from dataclasses import dataclass

from approvals.operations.base import CauseKind


@dataclass(frozen=True)
class Mechanism:
    name: str
    kind: CauseKind
    words: str = ""
    local: bool = True  # nothing that the service calls can bring it about
    futile: str = ""  # why a restart is no cure
    of_store: bool = False  # only a store says so, and its clients repeat it
    clients: bool = False  # it is the client's trouble, though its message may name the server


CREDENTIALS = Mechanism(
    "refused credentials",
    "config",
    r"authentication fail|(credentials?|api.?key|password|secret)\b.{0,30}(expired|invalid|revoked|rejected)"
    r"|(invalid|expired|revoked) (credentials?|api.?key)|(permission|access) denied|login failed for"
    r"|\b401 unauthorized|(status|code|http|returned)\W{1,3}401\b|unauthenticated"
    r"|\b(28p01|wrongpass|noauth|ora-01017)\b|sqlstate\W{1,3}28000",
    local=False,
    futile="a restart changes no credentials",
)
LOCK = Mechanism(
    "a held lock",
    "lock",
    r"deadlock|\bis locked|lock (wait|timeout|contention)|(waiting for|acquire|obtain)\b.{0,30}lock\b",
    local=False,
)
CRASH = Mechanism(
    "a crash",
    "down",
    r"\bpanic|segfault|segmentation fault|sig(segv|abrt|kill)|core dumped|\bcrash|\bkilled\b"
    r"|exit(ed|ing)?\b.{0,20}(code|status)[ =:]*[1-9]",
)
CRASH_LOOP = Mechanism(
    "a crash loop",
    "down",
    r"crash.?loop|back.?off restarting|restarting too (quickly|fast)|start request repeated|restart (count|loop)",
    futile="it is already being restarted, over and over",
)
NO_REPLICAS = Mechanism("having no replicas", "saturation", futile="it has no pod to restart")
CRASHES_AGAIN = "it has crashed again and again, and so would a new process"
STOPPED = Mechanism("having stopped", "down", local=False)
UNDER_LOAD = Mechanism(
    "more load than it can take",
    "saturation",
    local=False,
    futile="it is under load from its callers, which a restart would not lessen",
)
WRONG_ADDRESS = Mechanism(
    "calling an address that does not exist",
    "config",
    futile="the new process would read the same configuration",
)
# This shows only in the log of the service that it calls.
OVERLOADING = Mechanism(
    "overloading a service that it calls",
    "saturation",
    futile="it may take up the same work again, so stop or slow that work instead",
)
# The first that matches wins, so causes stand before their consequences.
MECHANISMS = (
    Mechanism(
        "a full disk",
        "disk",
        r"no space left|enospc|(disk|volume|file ?system|partition|storage)\b.{0,40}\b(full|pressure)\b"
        r"|disk quota|out of (disk|space|inodes)|(insufficient|not enough|low) (free )?(disk|storage|space)"
        r"|flood.?stage",
        futile="a restart frees no disk space",
    ),
    Mechanism(
        "a failing disk or corrupt data",
        "disk",
        r"input/output error|read-only file ?system|corrupt|checksum (mismatch|fail)",
        futile="a restart repairs neither disks nor data",
    ),
    Mechanism(
        "a bad certificate",
        "network",
        r"cert\w*\b.{0,80}(expired|not (yet |be )?valid|invalid|revoked|verify failed|unknown authority)"
        r"|(expired|bad|invalid|unknown).{0,20}cert|x509:|pkix path|cert\w*expired",
        local=False,
        futile="a restart renews no certificate",
    ),
    Mechanism(
        "having reached its memory limit",
        "memory",
        r"oom command not allowed|used memory > .?maxmemory",
        futile="a restart would lose its data, or load as much again",
        of_store=True,
    ),
    Mechanism(
        "running out of memory",
        "memory",
        r"out ?of ?memory|\boom\b|oom.?kill|memoryerror|cannot allocate|heap (space|limit|exhaust)|bad_alloc"
        r"|gc overhead|memory (limit|pressure|leak|exhaust)|exit(ed)?( with)? (code|status)[ =:]*137",
    ),
    Mechanism(
        "bad configuration",
        "config",
        r"(invalid|bad|missing|malformed|unknown|unrecognized|pars\w+|load\w*|read\w*)\b.{0,30}"
        r"\b(config\w*|setting|environment variable|env var)"
        r"|(config\w*|setting|environment variable|env var)\b.{0,50}\b(invalid|missing|error|not (set|found))"
        r"|improperlyconfigured|config\w*(error|exception)",
        futile="the new process would read the same configuration",
    ),
    Mechanism(
        "a schema that does not match",
        "config",
        r"(column|relation|table)\b.{0,60}(does not|doesn't) exist|(no such|unknown|undefined) ?(column|table)"
        r"|migration\b.{0,40}fail|schema (version )?mismatch",
        futile="a restart changes no schema",
    ),
    CREDENTIALS,
    Mechanism(
        "running out of file handles or threads",
        "memory",
        r"too many open files|emfile|(unable to|cannot|can't) (create|start) (a )?(new )?(native )?thread",
    ),
    CRASH_LOOP,
    Mechanism(
        "an exhausted pool",
        "connections",
        r"pool\b.{0,50}(exhaust|full|limit|timeout|timed out|saturat|not available|capacity|empty)"
        r"|(exhaust|timeout|timed out|waiting)\w*\b.{0,50}\bpool"
        r"|no (free|available|idle) (connection|worker|thread)"
        r"|pool(exhaust|timeout)|connection leak|acquir\w* (an? )?(\w+ )?connection",
        local=False,
        clients=True,
    ),
    Mechanism(
        "more connections than it allows",
        "connections",
        r"too many (connections|clients)|connection slots|max\w* number of clients",
        local=False,
        futile="its clients would open as many connections again",
        of_store=True,
    ),
    LOCK,
    Mechanism(
        "failing to start",
        "down",
        r"application (run|startup) failed|(failed|unable) to (start|boot)\b|start.?up failed",
        local=False,
        futile="a new process would fail to start in the same way",
    ),
    CRASH,
)
_MECHANISMS = [(re.compile(each.words), each) for each in MECHANISMS]


def mechanism(text: str) -> Mechanism | None:
    lowered = text.lower()
    return next((each for words, each in _MECHANISMS if words.search(lowered)), None)


def place(shown: Mechanism | None) -> int:
    """Causes stand before their consequences, and what a source states outright before what words suggest."""
    names = [*(each.name for each in MECHANISMS), UNDER_LOAD.name, STOPPED.name]
    return names.index(shown.name) if shown and shown.name in names else -1
