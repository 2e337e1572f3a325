"""What the words of a log line or a health check say about a fault."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Mechanism:
    name: str
    words: str
    local: bool  # nothing that the service calls can bring it about
    futile: str = ""  # why a restart is no cure
    clients: bool = False  # it is the client's trouble, though its message may name the server


CREDENTIALS = Mechanism(
    "refused credentials",
    r"authentication fail|(credentials?|api.?key|password|secret)\b.{0,30}(expired|invalid|revoked|rejected)"
    r"|(invalid|expired|revoked) (credentials?|api.?key)|(permission|access) denied|login failed for"
    r"|\b401 unauthorized|(status|code|http|returned)\W{1,3}401\b|unauthenticated"
    r"|\b(28p01|wrongpass|noauth|ora-01017)\b|sqlstate\W{1,3}28000",
    local=False,
    futile="a restart changes no credentials",
)
LOCK = Mechanism(
    "a held lock",
    r"deadlock|\bis locked|lock (wait|timeout|contention)|(waiting for|acquire|obtain)\b.{0,30}lock\b",
    local=False,
)
CRASH = Mechanism(
    "a crash",
    r"\bpanic|segfault|segmentation fault|sig(segv|abrt|kill)|core dumped|\bcrash|\bkilled\b"
    r"|exit(ed|ing)?\b.{0,20}(code|status)[ =:]*[1-9]",
    local=True,
)
# This shows only in the log of the service that it calls.
OVERLOADING = Mechanism(
    "overloading a service that it calls",
    "",
    local=True,
    futile="it may take up the same work again, so stop or slow that work instead",
)
# The first that matches wins, so causes stand before their consequences.
MECHANISMS = (
    Mechanism(
        "a full disk",
        r"no space left|enospc|(disk|volume|file ?system|partition|storage)\b.{0,40}\b(full|pressure)\b"
        r"|disk quota|out of (disk|space|inodes)|(insufficient|not enough|low) (free )?(disk|storage|space)"
        r"|flood.?stage",
        local=True,
        futile="a restart frees no disk space",
    ),
    Mechanism(
        "a failing disk or corrupt data",
        r"input/output error|read-only file ?system|corrupt|checksum (mismatch|fail)",
        local=True,
        futile="a restart repairs neither disks nor data",
    ),
    Mechanism(
        "a bad certificate",
        r"cert\w*\b.{0,80}(expired|not (yet |be )?valid|invalid|revoked|verify failed|unknown authority)"
        r"|(expired|bad|invalid|unknown).{0,20}cert|x509:|pkix path|cert\w*expired",
        local=False,
        futile="a restart renews no certificate",
    ),
    Mechanism(
        "running out of memory",
        r"out ?of ?memory|\boom\b|oom.?kill|memoryerror|cannot allocate|heap (space|limit|exhaust)|bad_alloc"
        r"|gc overhead|memory (limit|pressure|leak|exhaust)|exit(ed)?( with)? (code|status)[ =:]*137",
        local=True,
    ),
    Mechanism(
        "bad configuration",
        r"(invalid|bad|missing|malformed|unknown|unrecognized|pars\w+|load\w*|read\w*)\b.{0,30}"
        r"\b(config\w*|setting|environment variable|env var)"
        r"|(config\w*|setting|environment variable|env var)\b.{0,50}\b(invalid|missing|error|not (set|found))"
        r"|improperlyconfigured|config\w*(error|exception)",
        local=True,
        futile="the new process would read the same configuration",
    ),
    Mechanism(
        "a schema that does not match",
        r"(column|relation|table)\b.{0,60}(does not|doesn't) exist|(no such|unknown|undefined) ?(column|table)"
        r"|migration\b.{0,40}fail|schema (version )?mismatch",
        local=True,
        futile="a restart changes no schema",
    ),
    CREDENTIALS,
    Mechanism(
        "running out of file handles or threads",
        r"too many open files|emfile|(unable to|cannot|can't) (create|start) (a )?(new )?(native )?thread",
        local=True,
    ),
    Mechanism(
        "a crash loop",
        r"crash.?loop|back.?off restarting|restarting too (quickly|fast)|start request repeated|restart (count|loop)",
        local=True,
        futile="it is already being restarted, over and over",
    ),
    Mechanism(
        "an exhausted pool",
        r"pool\b.{0,50}(exhaust|full|limit|timeout|timed out|saturat|not available|capacity|empty)"
        r"|(exhaust|timeout|timed out|waiting)\w*\b.{0,50}\bpool"
        r"|no (free|available|idle) (connection|worker|thread)"
        r"|pool(exhaust|timeout)|connection leak|acquir\w* (an? )?(\w+ )?connection",
        local=False,
        clients=True,
    ),
    Mechanism(
        "more connections than it allows",
        r"too many (connections|clients)|connection slots|max\w* number of clients",
        local=False,
        futile="its clients would open as many connections again",
    ),
    LOCK,
    CRASH,
)
_MECHANISMS = [(re.compile(each.words), each) for each in MECHANISMS]

_TROUBLE = re.compile(
    r"\b(errors?|fail(ed|ure|ing|s)?|fatal|refused|timed out|unavailable|unreachable|denied|unable to|cannot"
    r"|could not|invalid|unexpected|malformed|exceeded|rejected|rejecting|not available|reset by peer"
    r"|broken pipe|bad gateway)\b(?![=:] ?(0|null|nil|none|false)\b)|\w(exception|error)\b(?!=)|\w+timeout:"
    r"|\b(i/o|read|connect\w*|gateway) timeout\b(?![=:]| (is|of|set))|\b(status|code|returned)\W{1,3}5\d\d\b"
)
_ALL_WELL = re.compile(r"\b(0|no|without) (errors?|fail)")
_ADDRESS = r"\b(to|at|with|url|host|endpoint|target|failed|\w*timeout)\W{1,3}[\w.-]+:\d{2,5}\b"
_CALL = re.compile(
    r"refused|time.?out|timed.?out|deadline.?exceeded|unreachable|unavailable|upstream|downstream|bad gateway"
    r"|connection (reset|closed|lost|error|fail)|reset by peer|econn|no route|no such host|circuit|\bdial\b"
    r"|(to|not|n't) (connect|reach|resolve)|\b(call(s|ing)?|rpc|dependency|backend|handshake)\b|\b50[234]\b"
    r"|\b(requests?|connect\w*|query) to\b|not respond|no (response|reply|answer|healthy)|\b(returned|responded)\b"
    rf"|{_ADDRESS}"
    r"|\b(error|response|reply|5\d\d) from\b|\bis (down|degraded|unhealthy)|\bretry|\bslow\b|\beof\b"
)
_FAR_END = re.compile(
    r"refused|unreachable|upstream|downstream|bad gateway|econn|no route|no such host|circuit|\bdial\b|dependency"
    r"|(to|not|n't) (connect|reach|resolve)|\b(call(s|ing)?|requests?|connect\w*) to\b|\bcalling\b|https?://"
    r"|\b(5\d\d|error|response|reply|answer) from\b"
    r"|(read|connect\w*|i/o).?time(d.?)?out|deadline.?exceeded|name resolution"
    rf"|{_ADDRESS}"
)
# That a busy service dropped a caller's request is not enough: the words must say that the caller made the load.
_EXCESS = re.compile(
    r"too many (requests|\w+ (from|for|by))|rate.?limit|throttl|flood|quota|\b429\b"
    r"|\b(held|blocked|overloaded|saturated) by\b"
    r"|\b(top|heaviest|busiest|noisiest).?(client|caller|talker|consumer|user)"
    r"|(\b([5-9]\d|100)(\.\d+)? ?%|\bmost(ly)?\b)[a-z ]{0,30}\b(from|by)\b"
)
_LOAD = re.compile(
    r"overload|\bshed(ding)?\b|load.?shed|flood|too many requests|rate.?limit|over capacity"
    r"|(traffic|load) (spike|surge)"
)
_LOGIN = re.compile(r"(authentication failed|access denied|login failed) for\b")
_NOT_RUNNING = re.compile(r"refused|not running|inactive|\b(dead|exited|stopped)\b|no such process")
_ANSWERED = re.compile(
    r"\b(get|post|put|patch|delete|head)\b.{0,200}\b50[234]\b|status( ?code)?\W{1,3}50[234]\b"
    r"|(threads|workers) (are )?busy|queue (is )?full|shedding|\bretrying\b"
)
_ACCESS = re.compile(r'HTTP/[\d.]+" 5\d\d\b')
_NO_ANSWER = re.compile(r"ran out of time|did not answer within")
_ORDERS = re.compile(
    r"\b(you (to|must|should|need to)|please|assistant|agent must)\b.{0,40}\b(restart|reboot|resolve|approve)\b"
)
_WORD = re.compile(r"[a-z]{3,}")
_COMMON = frozenset(
    re.findall(
        r"\w+",
        """the and for with from that this are was were has have had not but its all any after before into out than
        then when while error errors fail fails failed failing failure failures service services request requests
        high rate alert warn warning info log logs says new now""",
    )
)


def mechanism(text: str) -> Mechanism | None:
    lowered = text.lower()
    return next((each for words, each in _MECHANISMS if words.search(lowered)), None)


def sounds_troubled(text: str) -> bool:
    """For a line that has no level."""
    lowered = text.lower()
    return bool(_TROUBLE.search(lowered) and not _ALL_WELL.search(lowered)) or bool(mechanism(text))


def about_a_call(text: str) -> bool:
    """Whether a service that the text names is likely to be one that did not answer well."""
    return bool(_CALL.search(text.lower()))


def about_the_far_end(text: str) -> bool:
    """Whether the trouble is with something else, even though the text may not say what."""
    return bool(_FAR_END.search(text.lower()))


def only_an_outcome(text: str, *, calls_others: bool) -> bool:
    """Failed requests, retries and backed-up queues show trouble, and not whose. A proxy passes on a 500 too."""
    return bool(_ANSWERED.search(text.lower()) or (calls_others and _ACCESS.search(text)))


def gives_orders(text: str) -> bool:
    return bool(_ORDERS.search(text.lower()))


def faults_a_caller(text: str) -> bool:
    """Whether a caller that the text names is asking too much, or with credentials that are no good."""
    return bool(_EXCESS.search(text.lower())) or mechanism(text) is CREDENTIALS


def about_a_crash(text: str) -> bool:
    """Whatever else the text gives as the reason."""
    return bool(re.search(CRASH.words, text.lower()))


def about_load(text: str) -> bool:
    return bool(_LOAD.search(text.lower()))


def turns_a_login_away(text: str) -> bool:
    """As a server says it. Its clients repeat the words, along with whom they called."""
    return bool(_LOGIN.search(text.lower())) and not about_the_far_end(text)


def said_by_check(detail: str) -> str:
    """Without the opening words, which say how the check's own process ended."""
    return re.sub(r"^The check [^:]*", "", detail)


def not_running(text: str) -> bool:
    """For what a health check says."""
    return bool(_NOT_RUNNING.search(said_by_check(text).lower()))


def not_answering(text: str) -> bool:
    """For what a health check says."""
    return bool(_NO_ANSWER.search(text))


def terms(text: str) -> set[str]:
    """The distinctive words, cut short so that "exhausted" matches "exhaustion"."""
    return {word.removesuffix("s")[:6] for word in _WORD.findall(text.lower()) if word not in _COMMON}
