"""A case's times count back from the moment at which it is run, so that it never grows old."""

import re
from typing import Annotated, Any

from pydantic import BeforeValidator

from core.text import quote

MINUTE, HOUR, DAY = 60, 3600, 86_400
UNITS = {"d": DAY, "h": HOUR, "m": MINUTE, "s": 1}
MAX_AGE_DAYS = 3650
_TIME = re.compile("-(?=.)" + "".join(rf"(?:([0-9]{{1,9}}(?:\.[0-9]{{1,6}})?){unit})?" for unit in UNITS))


def parse(value: Any) -> float:
    """Seconds from now, so never above zero."""
    text = str(value).strip().lower()
    if text == "now":
        return 0
    if not (match := _TIME.fullmatch(text)):
        raise ValueError(f"{quote(str(value))} is not a time before now, such as -90s, -1h30m, -2d or now")
    seconds = sum(
        float(number) * unit for number, unit in zip(match.groups(), UNITS.values(), strict=True) if number
    )
    if seconds > MAX_AGE_DAYS * DAY:
        raise ValueError(f"{quote(text)} is further back than the limit of {MAX_AGE_DAYS} days")
    return -seconds


def spell(seconds: float) -> str:
    minutes, rest = divmod(round(abs(seconds), 3), MINUTE)
    return f"-{minutes:.0f}m{rest:06.3f}s" if rest else f"-{minutes:.0f}m"


Ago = Annotated[float, BeforeValidator(parse)]
