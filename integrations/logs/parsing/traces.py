"""The looks of the lines that open a stack trace, and of those that continue a record."""

import re

from integrations.logs.parsing.layouts import POSTGRES_ADDITIONS, postgres_label
from integrations.logs.parsing.lines import PARSED_CHARS

_TAGS = r"(?>(?:\[[\w-]{8,40}\] )*)"  # Rails puts the request's id before each line
_RUBY_FRAME = r"\S{1,300}(?: \([\w.]++\) \S{1,300})?:\d++:in [`']"
_EXCEPTION = (
    r"(?:Uncaught )?(?:[\w.$\\]|::){0,200}(?:Error|Exception|Throwable|Interrupt|Exit|\w \[\w*Error\])"
    r"(?: \[\w+\]| \(\w+\))?(?::|$)"
    rf"|{_TAGS}[A-Z][\w:]{{1,200}}+ \(.*\):$|{_RUBY_FRAME}.*': "  # Ruby
)
FATAL = re.compile(r"panic: |fatal error: |thread '.{0,200}' (?:\(\d+\) )?panicked at |terminate called ")
NAMES_FAULT = re.compile(
    rf"{_EXCEPTION}|Exception in thread |Unhandled [Ee]xception|\*\* \([\w.]++\) |{FATAL.pattern}"
)
OPENS = re.compile(
    rf"(?:  \+ Exception Group )?Traceback \(most recent|goroutine \d+ .*\]:$|{NAMES_FAULT.pattern}"
)
NODE_SOURCE = re.compile(r"(?:/|file:|node:)\S+:\d+$")
# Some collectors strip a frame's indentation.
FRAME = re.compile(
    r"\s++at |at [^\s(.]++\.[^\s(]++\(|at \S.{0,300}(?::\d+\)?|<anonymous>\)|\(index \d+\))(?: \{)?$"
    rf"|#\d++ ++(?:0x|/|\{{main\}}|\[internal|[A-Z]:\\)|{_TAGS}{_RUBY_FRAME}"
)
CONTINUES = re.compile(
    r"(?! {1,2}(?:INFO |WARN |\d{4}-\d\d-))\s"  # a padded level or stamp is no indentation
    r'|\^*$|Caused by:|During handling of the above|The above exception was|\.\.\. \d+ |"?[})\]],? ?$'
    r"|created by |\[signal |exit status \d|runtime stack:|Node\.js v\d|(?:DETAIL|HINT|LINE \d+):"
    r"|-{3}>|--- End of |[Ss]tack (?:back)?trace:|note: (?:run with|Some details)|\[stacktrace\]"
    r"|\[previous exception\]|Next [\w\\]+(?:Error|Exception)|Last message[ :]|State: [%\[{]"
    rf"|script_filename = |\[0x[0-9a-f]++\] |\[[\w-]{{36}}\] *+$|{FRAME.pattern}"
    r"|(?=.{0,63}[g-z])[A-Za-z0-9+/]{64,76}$|-----END "
)
GO_CALL = re.compile(r"[\w./*()\[\]-]{1,200}\(.*\)$")
# Rust's panics and .NET's console logger say what happened on the next line.
ANNOUNCES = re.compile(r"thread '.*:\d+:$|(?:trce|dbug|info|warn|fail|crit): [\w.]++\[\d++\]$")
OPENS_SLOW_QUERY = re.compile(r"# (?:Time|User@Host): ")

_SPECIAL = re.compile("|".join(each.pattern for each in (CONTINUES, OPENS, NODE_SOURCE)))
_ADDITIONS = POSTGRES_ADDITIONS.split("|")
_LEVEL = re.compile(r"\b(?:DEBUG|INFO|NOTICE|WARN|WARNING|ERROR|FATAL|PANIC)\b")


def ordinary(text: str) -> bool:
    """Whether the line looks like no part of a stack trace, and adds nothing to the line before it."""
    head = text[:PARSED_CHARS]
    return not (_SPECIAL.match(head) or adds_to_postgres(head))


def adds_to_postgres(head: str) -> bool:
    label = postgres_label(head)
    return label is not None and label[1] in _ADDITIONS and not _LEVEL.search(head, 0, label.start())
