"""Level and message in the formats that have no usual word for the level."""

import re

from integrations.logs import levels
from integrations.logs.parsing.stamps import HEAD_CHARS

POSTGRES_ADDITIONS = "DETAIL|HINT|STATEMENT|CONTEXT|QUERY|LOCATION|BACKTRACE"

_POSTGRES = re.compile(rf"(?<![^ :\]])(LOG|DEBUG\d|{POSTGRES_ADDITIONS}):  ")
_POSTGRES_CSV = re.compile(r',(LOG|DEBUG\d|INFO|NOTICE|WARNING|ERROR|FATAL|PANIC),\w{5},"((?>(?:[^"]|"")*))')
_PGBOUNCER = re.compile(r" \[\d+\] (LOG) ")
_MYSQL = re.compile(r" \d+ \[System\] (?>(?:\[[\w-]++\] )*)")
_REDIS = re.compile(r"\d+:[MSCX] $")
_LOGCAT = re.compile(r" +\d+ +\d+ ([VDIWEF]) ")
_PHP = re.compile(r"\]? ?PHP (?:Recoverable )?(?i:(fatal|parse) error|(warning|deprecated)|notice): ++")
_PATH = r'(?P<request>[A-Z]+ ++"?[^ ?"]*+)'
_ACCESS = [
    re.compile(pattern)
    for pattern in (
        rf'\](?: [^ "]++){{0,3}} "(?:{_PATH}|)[^"]*+" (?P<status>\d{{3}})\b',  # nginx, Apache and Envoy
        rf'\] \S++ \S++ (?:[+-]?\d++/){{4}}\+?\d++ (?P<status>\d{{3}}|-1) (?:[^"]*+"{_PATH})?',  # HAProxy
        rf" \| (?P<status>\d{{3}}) \|[^|]*+\|[^|]*+\| {_PATH}",  # Gin
        rf'(?: \S++){{3}}(?: (?:-1|\d++\.\d++)){{3}} (?P<status>\d{{3}}) [^"]*+"{_PATH}',  # AWS load balancers
    )
]
# The first letter says who ended the session: S or s the server, R or I the proxy's own trouble.
_HAPROXY_TCP = re.compile(r"\] \S++ (\S++) (?:[+-]?\d++/){2}\+?\d++ \+?\d++ ([\w-][A-Z-]) ")


def read(before: str, rest: str) -> tuple[str, str] | None:
    """Takes what stands before the line's stamp, and what follows it."""
    if before in levels.LETTERS:
        return levels.LETTERS[before], rest.partition("] ")[2] or rest
    if before and _REDIS.match(before) and rest[1:2] in levels.REDIS_MARKS:
        return levels.from_redis(rest[1], rest[3:]), rest[3:]
    if rest.startswith(",") and (found := _POSTGRES_CSV.search(rest)):
        return levels.from_postgres(found[1], found[2]), found[2].replace('""', '"')
    if found := _PGBOUNCER.match(rest) or _MYSQL.match(rest):
        return "info", rest[found.end() :]
    if found := _LOGCAT.match(rest):
        return levels.LETTERS[found[1]], rest[found.end() :]
    if found := _PHP.match(rest):
        return "critical" if found[1] else "warning" if found[2] else "info", rest[found.end() :]
    return _access(rest) if before else None


def postgres_label(text: str) -> re.Match[str] | None:
    return _POSTGRES.search(text, 0, HEAD_CHARS) if ":  " in text else None


def _access(rest: str) -> tuple[str, str] | None:
    for pattern in _ACCESS:
        if found := pattern.match(rest):
            request = " ".join((found["request"] or "-").replace('"', "").split())
            return levels.from_status(found["status"]), f'"{request}" {found["status"]}'
    if found := _HAPROXY_TCP.match(rest):
        failed = found[2][0] in "SsRI" and found[2][1] != "-"
        return "error" if failed else "info", f"{found[1]} {found[2]}"
    return None
