"""Turns what another system said, or will be asked, into text that can be stored and shown."""

from collections.abc import Mapping


def decode(data: bytes) -> str:
    """Never fails, and drops NUL, which PostgreSQL cannot store."""
    return data.decode(errors="replace").replace("\0", "\ufffd")


def one_line(text: str, limit: int = 200) -> str:
    line = "".join(char if char.isprintable() else "\ufffd" for char in " ".join(text.split())[: limit + 1])
    return line if len(line) <= limit else line[: limit - 1] + "…"


def with_details(action: str, details: Mapping[str, str | None]) -> str:
    """What will run, for its approver: the action, then each detail that it has on a line."""
    return "\n".join([action, *(f"{name}: {text}" for name, text in details.items() if text)])
