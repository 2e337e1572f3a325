"""The five levels, and the many ways in which logs spell them."""

import re
from bisect import bisect_right
from collections.abc import Set

import re2

LEVELS = ("debug", "info", "warning", "error", "critical")

_SPELLINGS = {
    "debug": "debug dbg dbug trace trce verbose vrb fine finer finest",
    "info": "info inf information informational notice note",
    "warning": "warning warn wrn",
    "error": "error err erro eror severe fail",
    "critical": "critical crit fatal fata ftl panic dpanic alert emerg emergency",
}
WORDS = {word: level for level, words in _SPELLINGS.items() for word in words.split()}
# glog, klog and logcat
LETTERS = {"V": "debug", "D": "debug", "I": "info", "W": "warning", "E": "error", "F": "critical"}
REDIS_MARKS = {".": "debug", "-": "debug", "*": "info", "#": "warning"}
SYSLOG_SEVERITIES = ("critical", "critical", "critical", "error", "warning", "info", "info", "debug")

_PYTHON_KEYS = "levelno level_number asctime lineno funcname pathname"
_SYSLOG_KEYS = {"priority", "severity", "syslog.severity", "facility", "short_message"}
# Each scale: keys that give it away, the numbers that it uses, and where info, warning, error and critical begin.
_SCALES = [
    (set(keys.split()), numbers, starts)
    for keys, numbers, starts in (
        ("severitynumber severity_number", range(1, 25), (9, 13, 17, 21)),  # OpenTelemetry
        ("reqid", range(5), (1, 2, 3, 4)),  # Nextcloud
        ("loglevel", range(6), (2, 3, 4, 5)),  # .NET
        (f"{_PYTHON_KEYS} level.no", range(10, 51), (20, 30, 40, 50)),
        ("severity", range(100, 801), (200, 400, 500, 600)),  # Google Cloud
        ("", range(10, 100), (30, 40, 50, 60)),  # pino and Bunyan
        ("", range(100, 601), (200, 300, 400, 500)),  # Monolog
        ("", range(700, 1001), (700, 900, 1000, 1001)),  # java.util.logging
        ("", range(5000, 50_001), (20_000, 30_000, 40_000, 50_000)),  # Logback and Log4j
    )
]

# Before 7.2, Redis marks the news of its start as it does a warning.
_REDIS_START = re.compile(
    r"oO0OoO0OoO0Oo|Redis version=|Configuration loaded|Server (initialized|started)|Warning: no config file"
)
# PostgreSQL's LOG is for whatever concerns the administrator: a checkpoint, and a crash too.
_POSTGRES_ERROR = "was terminated by signal|exited with exit code [2-9]"
_POSTGRES_WARNING = "could not |still waiting for "
# A text log drops the priority that the kernel, systemd and HAProxy gave a line, so their words stand in.
_PHRASES = {
    "critical": r"Kernel panic|\bBUG: |\bOops: |general protection fault|has no server available",
    "error": r"[Oo]ut of memory: Kill|oom-kill|killed by the OOM killer|segfault at |I/O error|-fs error"
    r"|blocked for more than \d+ seconds|Remounting filesystem read-only|Failed with result '"
    r"|Failed (?:to start|to mount|at step) |entered failed state|Start request repeated too quickly"
    r"|process exited, code=(?:killed|dumped|exited,? status=[1-9])|dumped core|Watchdog timeout"
    r"|Server \S+/\S+ is DOWN",
    "warning": r"table full, dropping packet|[Pp]ossible SYN flooding|page allocation failure|Link is Down"
    r"|Dependency failed for |timed out\. (?:Killing|Terminating)|SSL handshake failure",
}
_PHRASE = re2.compile("|".join(f"({phrases})" for phrases in _PHRASES.values()).encode())


def severity(level: str | None) -> int:
    """A level's place in LEVELS. No level is below them all."""
    return LEVELS.index(level) if level else -1


def from_word(value: object) -> str | None:
    """A word or a letter. PostgreSQL, OpenTelemetry and slog add a grade: DEBUG2, ERROR+4."""
    word = str(value)
    return WORDS.get(word.lower().rstrip("+12345")) or LETTERS.get(word)


def from_number(number: int, keys: Set[str]) -> str | None:
    """The level on the scale that the number and the keys of its line suggest."""
    for marks, numbers, starts in _SCALES:
        if number in numbers and not (marks and marks.isdisjoint(keys)):
            return LEVELS[bisect_right(starts, number)]
    # On other scales 0 and 1 are the commonest levels, and on syslog's they are hardly ever written.
    least = 2 if _SYSLOG_KEYS.isdisjoint(keys) else 0
    return SYSLOG_SEVERITIES[number] if least <= number < 8 else None


def scale_is_guessed(number: int, keys: Set[str]) -> bool:
    known = any(number in numbers and not marks.isdisjoint(keys) for marks, numbers, _ in _SCALES)
    return 0 <= number < 6 and not known and _SYSLOG_KEYS.isdisjoint(keys)


def from_status(status: str) -> str:
    """An access log has no levels, so the response's status stands in. HAProxy's -1 is no response."""
    return {"5": "error", "4": "warning", "-": "warning"}.get(status[0], "info")


def from_redis(mark: str, message: str) -> str:
    return "info" if _REDIS_START.match(message) else REDIS_MARKS[mark]


def from_postgres(label: str, message: str) -> str:
    if label == "LOG" and re.search(_POSTGRES_ERROR, message):
        return "error"
    if label == "LOG" and re.search(_POSTGRES_WARNING, message):
        return "warning"
    return from_word(label) or "info"


def from_phrase(message: str) -> str | None:
    found = _PHRASE.search(message.encode(errors="replace"))
    return list(_PHRASES)[found.lastindex - 1] if found else None


def words_from(level: str) -> list[str]:
    return [word for word, its in WORDS.items() if severity(its) >= severity(level)]


def hint(level: str) -> str | None:
    """A pattern found in the raw bytes of every record of this level or worse, and in few others."""
    if severity(level) < severity("warning"):
        return None
    wanted = LEVELS[severity(level) :]
    letters = "".join(letter for letter, its in LETTERS.items() if its in wanted)
    value = r'\w*\\*"?\s*[:=]\s*\\*"?'
    numbers = r"[0-5]\b|1[3-9]\b|2[1-4]\b|[4-9]\d|[3-9]\d\d|1000\b"
    hints = [
        f"(?i:{'|'.join(words_from(level))})",
        rf"\b[{letters}](\d{{4}}|\d{{8}})? ",
        rf'(?i:level|lvl|severity|priority|@l|"s|"no){value}([{letters}]\b|{numbers})',
        r"<\d+>|terminate called|PHP Parse",
        *(_PHRASES[each] for each in wanted),
    ]
    if "error" in wanted:
        status = "5" if level == "error" else "[45]"
        hints += [
            r"Traceback|(?i:exception)|Throwable|Interrupt|Exit|goroutine |:\d+:in |\*\* \(|@x",
            rf'(["|]|/\+?-?\d+|\.\d{{3}}| -1) ({status}\d\d\b|-1 )|/\+?\d+ \+?\d+ [SsRI][A-Z] ',
            rf"(?i:status|code){value}{status}\d\d\b|(?i:number){value}20\b",
            _POSTGRES_ERROR,
        ]
    if "warning" in wanted:
        python, thirty = f"(?i:{_PYTHON_KEYS.replace(' ', '|')})", rf'(?i:level|"no){value}3\d\b'
        hints += [r"\d # |PHP Deprecated", _POSTGRES_WARNING, f"{python}.*{thirty}|{thirty}.*{python}"]
        hints += [rf'(?i:levelno|level_number|"no){value}3\d\b']
    return "|".join(hints)
