"""Types of argument that several tools share."""

import re
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

from django.utils import timezone
from pydantic import BeforeValidator, Field, WithJsonSchema

SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def _moment(value: Any) -> datetime | None:
    if value is None or value == "":
        return None
    text = str(value).strip()
    if ago := re.fullmatch(r"-?(\d{1,5}) ?([smhd])(?:ec|in|our|ay|econd|inute)?s?(?: ago)?", text):
        return timezone.now() - timedelta(seconds=int(ago[1]) * SECONDS[ago[2]])
    try:
        time = timezone.now() if text == "now" else datetime.fromisoformat(text)
    except ValueError:
        raise ValueError("give a time such as 2025-01-31T14:00:00Z, or how long ago, such as 15m") from None
    if not 1970 < time.year < 9000:
        raise ValueError("that year is out of range")
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def _lower(value: Any) -> Any:
    """Models pad, capitalise, and send "" for "none"."""
    return (value.strip().lower() or None) if isinstance(value, str) else value


MOMENT = {"type": "string", "description": "ISO time, or ago: 15m"}
Moment = Annotated[datetime | None, BeforeValidator(_moment), WithJsonSchema(MOMENT)]
AnyCase = BeforeValidator(_lower)
# The limits are checked, and left out of the schema: no model comes near them, and they would cost tokens.
Name = Annotated[str, Field(min_length=1, max_length=300), WithJsonSchema({"type": "string"})]
Words = Annotated[str, Field(max_length=500), WithJsonSchema({"type": "string"})]
