"""Turns what another system said, or will be asked, into text that can be stored and shown."""

from collections.abc import Mapping


def decode(data: bytes, encoding: str = "utf-8") -> str:
    """Never fails, and replaces NUL, which PostgreSQL cannot store."""
    try:
        return data.decode(encoding, "replace").replace("\0", "\ufffd")
    except (LookupError, UnicodeError):  # a server can declare a codec that is not for text, such as `hex`
        return "\ufffd"


def one_line(text: str, limit: int = 200) -> str:
    line = "".join(char if char.isprintable() else "\ufffd" for char in " ".join(text.split())[: limit + 1])
    return line if len(line) <= limit else line[: limit - 1] + "…"


def with_details(action: str, details: Mapping[str, str | None]) -> str:
    """What will run, for its approver: the action, then each detail that it has on a line."""
    return "\n".join([action, *(f"{name}: {text}" for name, text in details.items() if text)])
