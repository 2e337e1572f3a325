"""Silences in Alertmanager. Only `approvals` may import this module."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from integrations.alerts import alertmanager_api
from integrations.errors import IntegrationError
from integrations.executors.outcome import Outcome
from integrations.http import NoAnswer


def create(is_wanted: Callable[[str], bool], minutes: int, author: str, comment: str) -> Outcome:
    """One silence for each alert whose fingerprint is wanted, on all of its labels. Never retries."""
    made: list[str] = []
    now = datetime.now(UTC)
    until = now + timedelta(minutes=minutes)
    common = {
        "startsAt": now.isoformat(),
        "endsAt": until.isoformat(),
        "createdBy": author,
        "comment": comment,
    }
    try:
        # Alertmanager's own labels, since the stored ones are masked and cut.
        wanted = [
            one["labels"] for one in alertmanager_api.ask("GET", "alerts") if is_wanted(one["fingerprint"])
        ]
    except IntegrationError as error:
        return Outcome("failed", f"Nothing was silenced. {error}")
    if not wanted:
        return Outcome("failed", "Nothing was silenced. Alertmanager lists none of these alerts.")
    for labels in wanted:
        matchers = [{"name": name, "value": value, "isRegex": False} for name, value in labels.items()]
        try:
            made.append(
                alertmanager_api.ask("POST", "silences", common | {"matchers": matchers})["silenceID"]
            )
        except IntegrationError as error:
            summary = f"{len(made)} of {len(wanted)} silences were confirmed. {error}"
            if isinstance(error, NoAnswer):
                return Outcome("unknown", summary, "\n".join(made))
            return Outcome("failed", summary, "\n".join(made), left_changes=bool(made))
    count = "1 alert is" if len(made) == 1 else f"{len(made)} alerts are"
    return Outcome(
        "done", f"{count} silenced until {until:%Y-%m-%d %H:%M} UTC. That cures nothing.", "\n".join(made)
    )
