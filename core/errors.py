"""Our own errors. Their text is written for people, and reaches pages, the API and the model as it is."""

from collections.abc import Iterable

MAX_NAMES_LISTED = 50


class Refusal(Exception):
    """Nothing was changed. `code` is stable; `detail` says why, and what to do."""

    status = 400

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail

    def __str__(self) -> str:
        return self.detail


class Forbidden(Refusal):
    status = 403


class NotFound(Refusal):
    """Also raised for what exists but the user may not see."""

    status = 404

    def __init__(self, detail: str) -> None:
        super().__init__("not_found", detail)


class Conflict(Refusal):
    status = 409


def listing(names: Iterable[str]) -> str:
    """The valid choices, for an error message."""
    known = list(names)
    more = f" and {len(known) - MAX_NAMES_LISTED} more" if len(known) > MAX_NAMES_LISTED else ""
    return ", ".join(known[:MAX_NAMES_LISTED]) + more if known else "none"
