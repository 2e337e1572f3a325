"""Turns what another system said into text that can be stored and shown."""


def decode(data: bytes) -> str:
    """Never fails, and drops NUL, which PostgreSQL cannot store."""
    return data.decode(errors="replace").replace("\0", "\ufffd")


def one_line(text: str, limit: int = 200) -> str:
    line = "".join(char if char.isprintable() else "\ufffd" for char in " ".join(text.split())[: limit + 1])
    return line if len(line) <= limit else line[: limit - 1] + "…"
