"""A service's log of any size: a day of ordinary traffic, whose last tenth is an outage."""

import random
from datetime import UTC, datetime, timedelta
from pathlib import Path

MB, GB = 10**6, 10**9
SPAN = timedelta(days=1)
OUTAGE = SPAN / 10
BURST_BYTES = 10_000  # of lines that share a time

_USUAL = [
    *["INFO served GET /api/orders/{number} in {ms} ms for customer {id}"] * 10,
    *["DEBUG cache lookup for key stock:{number} took {ms} ms, request {id}"] * 5,
    "INFO shipped order {number} to Zürich, España",
    "INFO заказ {number} отправлен: большой ящик",
    'INFO webhook body {{"city": "M\\u00fcnchen", "note": "ring \\"twice\\"", "order": {number}}}',
    "WARNING slow query on table orders took {ms} ms",
]
_FAILING = [*_USUAL, *["ERROR connection pool exhausted after {ms} ms, request {id}"] * 5]


def _burst(messages: list[str], chance: random.Random) -> bytes:
    """With a mark in place of each line's time."""
    lines = ""
    while len(lines) < BURST_BYTES:
        values = {"number": chance.randrange(10**6), "ms": chance.randrange(900)}
        lines += f"{'@' * 24} {chance.choice(messages).format(id=chance.randbytes(8).hex(), **values)}\n"
    return lines.encode()


def write(path: Path, size: int) -> Path:
    """It ends now."""
    chance, end, written = random.Random(1), datetime.now(UTC), 0
    usual, failing = ([_burst(messages, chance) for _ in range(100)] for messages in (_USUAL, _FAILING))
    with path.open("wb") as file:
        while written < size:
            ago = SPAN * (1 - written / size)
            stamp = (end - ago).isoformat(timespec="milliseconds").replace("+00:00", "Z")
            burst = chance.choice(failing if ago < OUTAGE else usual)
            written += file.write(burst.replace(b"@" * 24, stamp.encode()))
    return path
