"""What the words of a log line or a health check say about a fault."""

import re

from diagnosis.mechanisms import CRASH, CREDENTIALS, mechanism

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
    r"|(to|not|n't) (connect|reach|resolve)|\b(call(s|ing)?|rpc|dependency|backend|handshake|ssl|tls|x509)\b"
    r"|unknownhost|\b50[234]\b|\b(returned|responded)\b"
    r"|\b(requests?|connect\w*|query) to\b|not respond"
    r"|no (response|reply|answer|healthy|live|servers?|instances?|endpoints?)"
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
