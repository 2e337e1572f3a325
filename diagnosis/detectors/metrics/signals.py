"""What a series measures, read from its name where the services file does not say."""

import re
from enum import StrEnum

from diagnosis.snapshot import Series


class Signal(StrEnum):
    LATENCY = "latency"
    ERRORS = "errors"
    SUCCESS = "success"
    SATURATION = "saturation"
    TRAFFIC = "traffic"
    OTHER = "other"  # which way is bad is not known


# The first that matches wins: `request_errors` is no traffic, and `memory_available` no success rate.
_NAMES = {
    r"error|\berrs?\b|fail|\b5(xx|\d\d)\b|fault|exception|timeout|reject|dropped|restart": Signal.ERRORS,
    r"(mem\w*|disk|space|bytes) (free|avail)|(free|avail\w*) (mem|disk|space|bytes)|idle": Signal.OTHER,
    r"success|availab|\bup\b|uptime|healthy|apdex": Signal.SUCCESS,
    r"cpu|\bmem|heap|\brss\b|disk|\butil|usage|saturat|throttl|\bconn|pool|queue|backlog|\blag\b|\bload\b|threads"
    r"|\bfds?\b|descriptors|open files|in ?flight|pending": Signal.SATURATION,
    r"latenc|duration|\bp\d\d+\b|response time|\brt[t]?\b|delay|seconds|\bms\b": Signal.LATENCY,
    r"request|\b[rqt]ps\b|traffic|throughput|\brate\b|calls|\bops\b": Signal.TRAFFIC,
}
_OF_CALLS = re.compile(r"client|upstream|out(bound|going)|egress|dependency")
_WAITING = re.compile(r"queue|backlog|threads|in ?flight|pending")


def _words(name: str) -> str:
    return re.sub(r"[\W_]+", " ", name.lower())


def signal(series: Series) -> Signal:
    words = _words(series.name)
    named = (each for pattern, each in _NAMES.items() if re.search(pattern, words))
    return Signal(series.kind) if series.kind else next(named, Signal.OTHER)


def of_calls(series: Series) -> bool:
    """Whether it measures the service's calls to others, and not the requests that it serves."""
    return bool(_OF_CALLS.search(_words(series.name)))


def counts_waiting(series: Series) -> bool:
    """Whether it counts work that has come in and is not finished."""
    return bool(_WAITING.search(_words(series.name)))
