"""Which lines of a log tell of trouble, and which are our own doing."""

import re

from diagnosis import vocabulary
from diagnosis.mechanisms import LOCK
from diagnosis.names import READ_CHARS
from diagnosis.snapshot import Seen
from integrations.logs.levels import severity
from integrations.logs.records import Record

# After a carrier's time stamp, if there is one.
_FRAME = re.compile(
    r"(\d{4}-\S+ )?(\s|$|Traceback \(most recent|During handling of the above|The above exception was)"
)
_WAITS = re.compile(LOCK.words)
_DEPRECATION = re.compile(r"(?i)deprecat")


def words(record: Record) -> str:
    """A stack's frames are left out: they name code, and not what it was doing."""
    first, *rest = record.text.split("\n")
    lines = [first, *(line for line in rest if not _FRAME.match(line))]
    # In a chain of exceptions, the last is often the only one to say whose client was at work.
    last = " ".join(lines[3:][-1:])[: READ_CHARS // 3]
    return f"{' '.join(lines[:3])[: READ_CHARS - len(last) - 1]} {last}".strip()


def is_trouble(record: Record, least: str | None) -> bool:
    """`least` is the level below which a busy log was not read throughout."""
    head = record.message[:300]
    if severity(record.level) >= severity("warning"):
        return record.level != "warning" or not _DEPRECATION.search(head)
    if least:
        return False
    if record.level:  # databases report a wait for a lock as plain information
        return "ock" in head and bool(_WAITS.search(head.lower()))
    return vocabulary.sounds_troubled(head) and not _DEPRECATION.search(head)


def without_checks(records: list[Record], seen: Seen) -> list[Record]:
    """A health check's requests say nothing of users' requests, and would hide a silence."""
    path = seen.health_path if seen.health_path.strip("/") else "\0"
    marks = f"GET {path} ", f"GET {path}?", '"seconder"'
    return [
        each
        for each in records
        if not (marks[0] in each.text or marks[1] in each.text or marks[2] in each.text)
    ]
