"""The effect of a run, as a pure function of samples from before and after it."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import takewhile

from pydantic import BaseModel

from approvals.models import Effect

DEADLINE_S = 570
# How long a state must last to count. A process that has just started may fail its checks, or pass and then crash.
BETTER_FOR_S = 10
WORSE_FOR_S = 20
SAME_FOR_S = 60
# Logs and metrics from just after a run are too few to show that anything has stopped, or begun.
ANOMALIES_FOR_S = 45
RANKS = {"operational": 0, "degraded": 1, "down": 2}

Verdict = tuple[Effect, str]


class Sample(BaseModel):
    after_s: float = 0  # since the run ended
    health: dict[str, str] = {}  # of the services that it touched, and the incident's
    dependents: dict[str, str] = {}
    alerts: int = 0  # firing; a silenced alert still fires
    vanished: int = 0  # alerts that their monitor lost sight of, which is no recovery
    anomalies: list[str] | None = None  # None: they could not be told
    anomalies_after_s: float = 0  # when they were read


def _unwell(sample: Sample) -> list[str]:
    return [name for name, status in sample.health.items() if RANKS.get(status)]


def _was_troubled(before: Sample) -> bool:
    return bool(_unwell(before) or before.alerts or before.anomalies)


def _moves(before: dict[str, str], now: dict[str, str], direction: int) -> list[str]:
    """The services whose health got worse (1) or better (-1), in words."""
    return [
        f"{name} went from {status} to {now[name]}"
        for name, status in before.items()
        if status in RANKS and now.get(name) in RANKS and (RANKS[now[name]] - RANKS[status]) * direction > 0
    ]


def _count(number: int, one: str, many: str) -> str:
    return f"{number} {one if number == 1 else many}"


def _better(before: Sample, now: Sample) -> list[str]:
    found = _moves(before.health, now.health, -1)
    if now.alerts + now.vanished < before.alerts + before.vanished:
        found.append(f"{before.alerts - now.alerts} of {_count(before.alerts, 'alert', 'alerts')} cleared")
    if before.anomalies and now.anomalies is not None and len(now.anomalies) < len(before.anomalies):
        ended = len(before.anomalies) - len(now.anomalies)
        found.append(f"{ended} of {_count(len(before.anomalies), 'anomaly', 'anomalies')} ended")
    return found


def _worse_health(before: Sample, now: Sample) -> list[str]:
    # While a service is unwell, those that need it can fall over whatever is done.
    dependents = [] if _unwell(before) and _unwell(now) else _moves(before.dependents, now.dependents, 1)
    return _moves(before.health, now.health, 1) + dependents


def _more_alerts(before: Sample, now: Sample) -> list[str]:
    more = now.alerts - before.alerts
    return [f"{_count(more, 'more alert', 'more alerts')} began firing"] if more > 0 else []


def _new_anomalies(before: Sample, now: Sample) -> list[str]:
    new = len(now.anomalies or []) if before.anomalies == [] else 0
    return [f"{_count(new, 'anomaly', 'anomalies')} appeared"] if new else []


def _remaining(before: Sample, now: Sample) -> list[str]:
    """What stands in the way of calling it a recovery."""
    found = [f"{name} is {status}" for name, status in now.health.items() if status != "operational"]
    if now.alerts:
        found.append(f"{_count(now.alerts, 'alert is', 'alerts are')} still firing")
    if now.vanished > before.vanished:
        found.append("the monitor lost sight of an alert")
    if before.anomalies and now.anomalies:
        found.append(f"{_count(len(now.anomalies), 'anomaly goes', 'anomalies go')} on")
    return found


def _sentence(clauses: list[str]) -> str:
    return f"Since the run, {'; '.join(clauses)}."


def judge(before: Sample, after: Sequence[Sample], *, acted: bool, cut_short: str = "") -> Verdict | None:
    """None while it is too early to say. `cut_short` says why no more samples will come."""
    now, troubled = after[-1], _was_troubled(before)

    def has_lasted(state: Callable[[Sample], object], seconds: float) -> bool:
        streak = list(takewhile(state, reversed(after)))
        return bool(streak) and now.after_s - streak[-1].after_s >= seconds

    def is_recovered(one: Sample) -> bool:
        return bool(_better(before, one)) and not (_remaining(before, one) or _worse_health(before, one))

    if has_lasted(partial(_worse_health, before), WORSE_FOR_S):
        return Effect.WORSE, _sentence(_worse_health(before, now) + _more_alerts(before, now))
    # After trouble, a new alert may only be a slow rule that has caught up with it.
    for sign, seconds in () if troubled else ((_more_alerts, WORSE_FOR_S), (_new_anomalies, ANOMALIES_FOR_S)):
        if has_lasted(partial(sign, before), seconds):
            return Effect.WORSE, _sentence(sign(before, now))
    only_anomalies = not (_unwell(before) or before.alerts)
    is_read = not before.anomalies or now.anomalies_after_s >= (
        ANOMALIES_FOR_S if only_anomalies else BETTER_FOR_S
    )
    if is_read and has_lasted(is_recovered, BETTER_FOR_S):
        if acted:
            return Effect.HELPED, _sentence(_better(before, now))
        return Effect.UNCLEAR, f"The run reported that it failed. {_sentence(_better(before, now))}"
    if _unwell(before) and has_lasted(
        lambda one: one.health == before.health and not _better(before, one), SAME_FOR_S
    ):
        return Effect.NO_CHANGE, f"Nothing improved: {'; '.join(_remaining(before, now))}."
    if cut_short:
        return Effect.UNCLEAR, cut_short
    return _at_the_deadline(before, now) if now.after_s >= DEADLINE_S else None


def _at_the_deadline(before: Sample, now: Sample) -> Verdict:
    better, remaining = _better(before, now), _remaining(before, now)
    worse = _worse_health(before, now) + _more_alerts(before, now)
    if worse and not better:
        return Effect.WORSE, _sentence(worse)
    if better:
        return Effect.UNCLEAR, _sentence([*better, f"but {'; '.join(remaining + worse) or 'only just now'}"])
    if now.vanished > before.vanished:
        return Effect.UNCLEAR, _sentence(remaining)
    if before.anomalies and now.anomalies is None:
        return Effect.UNCLEAR, "Its logs and metrics could not be read after the run."
    if remaining:
        return Effect.NO_CHANGE, f"Nothing improved: {'; '.join(remaining)}."
    if now.health or now.anomalies is not None:
        return Effect.NO_CHANGE, "Nothing was seen to be wrong, before or after."
    return Effect.UNCLEAR, "No alert fired, and there is no health check, log or metric to go by."
