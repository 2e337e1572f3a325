"""People, and changes to their access, in words."""

from collections.abc import Iterable
from typing import Any

CHANGED = "user.changed"
AGENT = "system:agent"  # the agent's username. A team's agent adds a colon and the team


def display_name(name: str) -> str:
    """As `User.display_name`, for a name that was stored as text."""
    return "the agent" if f"{name}:".startswith(f"{AGENT}:") else name


def requesters(asked: Iterable[tuple[str, bool]]) -> str:
    """From each username, and whether they withdrew. Several teams' agents are named once."""
    names = (display_name(name) + (" (withdrew)" if withdrew else "") for name, withdrew in asked)
    return ", ".join(dict.fromkeys(names))


def describe_change(before: dict[str, Any], after: dict[str, Any]) -> str:
    changes = []
    if before.get("active") != after.get("active"):
        changes.append("enabled" if after.get("active") else "disabled")
    for kind in ("role", "team"):
        old, new = before.get(f"{kind}s", []), after.get(f"{kind}s", [])
        changes += [f"added {kind} {name}" for name in new if name not in old]
        changes += [f"removed {kind} {name}" for name in old if name not in new]
    if any(before.get(key) != after.get(key) for key in ("issuer", "subject")):
        changes.append(
            "set the single sign-on link" if "subject" in after else "removed the single sign-on link"
        )
    return "; ".join(changes)
