"""The five levels, and the many ways in which logs spell them."""

import re

LEVELS = ("debug", "info", "warning", "error", "critical")

_SPELLINGS = {
    "debug": "debug dbg dbug trace trce verbose fine finer finest",
    "info": "info inf information informational notice",
    "warning": "warning warn wrn",
    "error": "error err erro eror severe fail",
    "critical": "critical crit fatal fata ftl panic dpanic alert emerg emergency",
}
WORDS = {word: level for level, words in _SPELLINGS.items() for word in words.split()}
# glog, klog and logcat
LETTERS = {"V": "debug", "D": "debug", "I": "info", "W": "warning", "E": "error", "F": "critical"}
REDIS_MARKS = {".": "debug", "-": "debug", "*": "info", "#": "warning"}
SYSLOG_SEVERITIES = ("critical", "critical", "critical", "error", "warning", "info", "info", "debug")
# Before 7.2, Redis marks the news of its start as it does a warning.
_REDIS_START = re.compile(
    r"oO0OoO0OoO0Oo|Redis version=|Configuration loaded|Server (initialized|started)|Warning: no config file"
)
# PostgreSQL's LOG is for whatever concerns the administrator: a checkpoint, and a crash too.
_POSTGRES_ERROR = "was terminated by signal|exited with exit code [2-9]"
_POSTGRES_WARNING = "could not |still waiting for "


def severity(level: str | None) -> int:
    """A level's place in LEVELS. No level is below them all."""
    return LEVELS.index(level) if level else -1


def from_field(value: object) -> str | None:
    """The level in a structured line's field: a word, a letter, a syslog severity, or pino's 10 to 60."""
    word = str(value)
    if word.isdecimal() and len(word) <= 2:
        number = int(word)
        return SYSLOG_SEVERITIES[number] if number < 8 else LEVELS[max(0, min(number // 10 - 2, 4))]
    return WORDS.get(word.lower()) or LETTERS.get(word)


def from_status(status: str) -> str:
    """An access log has no levels, so the response's status stands in."""
    return {"5": "error", "4": "warning"}.get(status[0], "info")


def from_redis(mark: str, message: str) -> str:
    return "info" if _REDIS_START.match(message) else REDIS_MARKS[mark]


def from_postgres(label: str, message: str) -> str:
    """For the labels that are no word for a level: LOG, and DETAIL and the like, which add to the line before."""
    if label == "LOG" and re.search(_POSTGRES_ERROR, message):
        return "error"
    return "warning" if label == "LOG" and re.search(_POSTGRES_WARNING, message) else "info"


def words_from(level: str) -> list[str]:
    return [word for word, its in WORDS.items() if severity(its) >= severity(level)]


def hint(level: str) -> str | None:
    """A pattern found in the raw bytes of every record of this level or worse, and in few others."""
    if severity(level) < severity("warning"):
        return None
    wanted = LEVELS[severity(level) :]
    words = "|".join(words_from(level))
    letters = "".join(letter for letter, its in LETTERS.items() if its in wanted)
    digits = "".join(str(n) for n, its in enumerate(SYSLOG_SEVERITIES) if its in wanted)
    field = rf'(?i:level|lvl|severity|priority|@l|"s)\w*\\*"?\s*[:=]\s*\\*"?([{letters}{digits}]\b|[4-9]\d)'
    hints = [f"(?i:{words})", rf"\b[{letters}](\d{{4}})? ", field, r"<\d+>"]
    if "error" in wanted:
        hints += [r"Traceback|Exception|Throwable|Interrupt|Exit|goroutine ", r'" 5\d\d\b', _POSTGRES_ERROR]
    if "warning" in wanted:
        hints += [r"\d # ", r'" 4\d\d\b', _POSTGRES_WARNING]
    return "|".join(hints)
