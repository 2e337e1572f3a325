"""The values in a message: a severity, a count of lines, a version, text to search for. Each leaves a placeholder."""

import re
from typing import Any

from agent.investigator.reading.periods import SPAN, length
from agent.investigator.reading.subjects import QUOTED, Message
from agent.investigator.reading.vocabulary import words_of

# The first group of each is its value.
_VALUES = {
    "SEVERITY": r"\b(?:sev(?:erity)?|p)[ -]?([123])s?\b",
    "PROPOSAL": r"(?:\bproposal #?|#)(\d{1,9})\b",
    "VERSION": r"(?:\bversion )?\b(v\d[\w.+-]*\b|\d+(?:\.\d+)+[\w+-]*|(?=[a-f]*\d)(?=\d*[a-f])[\da-f]{7,40}\b)",
    "LIMIT": r"(?:(?<=last )|(?<=latest )|(?<=top )|\b(?=\d+ (?:log )?lines))(\d{1,4})\b",
    "MEASURE": r"\b(p\d\d)\b",
    "SEQUENCE": r"\bbefore or after the (?:last )?(deploy|restart|rollback)\b",
    "TEXT": r"(?<!\S)(/[a-z][\w/.-]*\w)",
}
_REPLICAS = r"(?: up| down| out)? to (\d{1,5})(?: replicas?| pods?| instances?)?\b"
_SYMPTOM = (
    r"\b(oom|out of memory|panic|deadlock|timeout|segfault|crash(?!ing)|[45]\d\d|[a-z]{2,}(?:error|exception))"
    r"(?:e?s|ing|ed|kill\w*)?\b"
)
# What is commonly measured. The answer says if the service has no such metric.
_GAUGE = (
    r"\b((?:hit|miss|success) (?:rate|ratio)|(?:queue|pool) (?:depth|length|size|usage)|disk(?: space)?|iops|swap"
    r"|(?:replication |consumer )?lag|connections|threads|gc|uptime|saturation|bandwidth)\b"
)
_SEARCH = re.compile(
    r"(?:\b(?:containing|matching|mentioning|mentions?(?: of)?)"
    r"|^(?:search|check)\b.*\blogs?\b.*\bfor|^grep(?:.*\bfor)?)"
    r" (?!the |SERVICE|INCIDENT)(?:an? |any )?(.+?)(?= (?:in|from|on) (?:the )?(?:SERVICE|logs?)| SERVICE|[ .?!]*$)"
)
_TOPIC = re.compile(
    r"\b(?:(?:runbook|playbook|doc|step|procedure|guide)s? (?:for|about|on|covering|when)"
    r"|(?:could|might) it be(?=(?: \w+){1,3}\W*$)|how (?:do i|do we|to) fix(?= an? ))"
    r" (?:the |an? )?(.+?)[ .?!]*$"
)


def take(pattern: str | re.Pattern[str], placeholder: str, plain: str) -> tuple[re.Match[str] | None, str]:
    """Only the first. A second stays, and is not accounted for."""
    found = re.search(pattern, plain)
    return found, f"{plain[: found.start()]} {placeholder}{plain[found.end() :]}".replace(
        "  ", " "
    ).strip() if found else plain


def of_a_write(plain: str, typed: str) -> tuple[dict[str, Any], str]:
    meanings, arguments = words_of(plain).meanings, dict[str, Any]()
    if "scale" in meanings:
        found, plain = take(_REPLICAS, "REPLICAS", plain)
        arguments |= {"replicas": int(found[1])} if found else {}
    if "silence" in meanings:
        found, plain = take(rf" for (?:the next )?{SPAN}", "MINUTES", plain)
        arguments |= {"minutes": int(length(*found.groups()).total_seconds() // 60)} if found else {}
    if "rollback" in meanings:
        plain = re.sub(r" to (?:the|its) previous \w+|(?<=SERVICE) deploy\b(?= *[,.!]|$)", "", plain)
        found, plain = take(rf" to {_VALUES['VERSION']}", "VERSION", plain)
        as_typed = found and re.search(re.escape(found[1]), typed, re.IGNORECASE)
        arguments |= {"version": as_typed[0]} if as_typed else {}
    return arguments, plain


def _free_text(pattern: re.Pattern[str], placeholder: str, plain: str) -> tuple[str, str]:
    """Words that are searched for need not be known. Known ones, as in "search for errors", keep their meaning."""
    found = pattern.search(plain)
    if not found or not found[1].islower():
        return "", plain
    if words_of(found[1]).meanings <= {"it", "error", "warning", "bad", "latest", "new"}:
        return "", plain
    return found[1], f"{plain[: found.start(1)]}{placeholder}{plain[found.end(1) :]}"


def _beside_the_logs(plain: str) -> tuple[str, str]:
    """Unknown words in "pool errors of SERVICE" or "SERVICE logs say pool exhausted" are what to search for."""
    run = " ".join(words_of(plain).unknown)
    if not re.fullmatch(r"[a-z][\w ]*", run):
        return "", plain
    has_subject = "SERVICE" in plain or "INCIDENT" in plain
    if found := re.search(rf"\b(\w+) {run}\b", plain):  # in "slow query warnings", "slow" is part of the text
        run = found[0] if words_of(found[1]).meanings in ({"latency"}, {"memory"}, {"config"}) else run
    places = [rf"\bthe {run} (?:error|warning|exception)"]
    if has_subject:
        places += [
            rf"\b{run} (?:error|warning|exception|message)",
            rf"\b(?:log|logs|logging|logged|errors?|warnings?|lines)(?: say\w*| show\w*| about| with| for)? {run}\b",
            rf"\b(?:any|many|see|seeing|find) {run} in (?:the )?SERVICE logs?",
        ]
    if not re.search("|".join(places), plain):
        return "", plain
    return run, re.sub(rf"\b{run}\b", "TEXT", plain, count=1)


def of_a_read(message: Message, plain: str, measures: list[str]) -> tuple[dict[str, str], str]:
    """By placeholder. `measures` are the names of the services' metrics."""
    values = {}
    if len(message.quotes) == 1 and (
        about := words_of(plain).meanings & {"runbook", "logs", "error", "warning"}
    ):
        name = "TOPIC" if "runbook" in about else "TEXT"
        values[name], plain = message.quotes[0], plain.replace(QUOTED, name)
    for name, pattern in (("TOPIC", _TOPIC), ("TEXT", _SEARCH)):
        text, plain = _free_text(pattern, name, plain)
        values |= {name: text} if text else {}
    own = (re.sub(r"[\W_]+", "[ _-]", name.lower()) for name in sorted(measures, key=len, reverse=True))
    unlisted = [pattern for pattern in own if words_of(pattern.replace("[ _-]", " ")).unknown]
    named = [("MEASURE", rf"\b({'|'.join(unlisted)})\b")] if unlisted else []
    for name, wanted in [*named, *_VALUES.items(), ("TEXT", _SYMPTOM)]:
        if name not in values:
            found, plain = take(wanted, name, plain)
            values |= {name: found[1]} if found else {}
    if "TEXT" not in values:
        text, plain = _beside_the_logs(plain)
        values |= {"TEXT": text} if text else {}
    if "MEASURE" not in values:
        found, plain = take(_GAUGE, "MEASURE", plain)
        values |= {"MEASURE": found[1]} if found else {}
    return values, plain
