"""The ways in which a stamp names its time zone."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

_NAMES = {
    -11: "SST",
    -10: "HST",
    -9: "AKST HDT",
    -8: "PST AKDT",
    -7: "MST PDT",
    -6: "CST MDT",
    -5: "EST CDT COT PET",
    -4: "EDT AST CLT VET",
    -3.5: "NST",
    -3: "ADT BRT CLST ART UYT",
    -2.5: "NDT",
    0: "WET",
    5.5: "IST",
    1: "CET BST WEST WAT MEZ IST",
    2: "CEST EET CAT SAST MEST MESZ IST",
    3: "EEST MSK EAT IDT TRT AST",
    3.5: "IRST",
    4: "GST AZT",
    5: "PKT UZT YEKT",
    5.75: "NPT",
    6: "BDT",
    6.5: "MMT",
    7: "WIB ICT NOVT",
    8: "CST HKT SGT AWST WITA MYT PHT",
    9: "JST KST WIT",
    9.5: "ACST",
    10: "AEST ChST",
    10.5: "ACDT",
    11: "AEDT",
    12: "NZST",
    13: "NZDT",
}
# Of several meanings, the likeliest is first.
MEANINGS = {
    name: tuple(timezone(timedelta(hours=hours)) for hours, its in _NAMES.items() if name in its.split())
    for name in " ".join(_NAMES.values()).split()
}
_NAME = rf"(?=[A-Z][A-Za-z]{{2}})(?:{'|'.join(MEANINGS)})(?![\w=./-])"
_REGION = r"(?:Africa|America|Asia|Atlantic|Australia|Etc|Europe|Indian|Pacific|US)/[\w/+-]{1,40}"
# After a space, "-03" is an offset, and "-12 items" is not.
_SPACED = r" (?=.\d\d:?\d\d|.(?:0\d|1[0-4](?! [a-z]+(?: |$)))(?![^ \]\":,|]))"
ZONE = (
    rf"(?: ?(?P<utc>Z|UTC|GMT)(?![A-Za-z]))?(?:(?:{_SPACED})?(?P<sign>[+-])"
    r"(?P<hours>[01]\d|(?<=[TC].)\d)(?::?(?P<minutes>[0-5]\d)(?!\.\d))?(?!\d))?"
    rf"(?: ?\(?(?P<name>{_NAME})\)?|[ \[](?P<region>{_REGION}))?"
)


def stated(found: re.Match[str]) -> tzinfo | None:
    """The zone in a match of ZONE, unless it is only an abbreviation."""
    if found["sign"]:
        offset = timedelta(hours=int(found["hours"]), minutes=int(found["minutes"] or 0))
        return timezone(-offset if found["sign"] == "-" else offset)
    if found["utc"]:
        return UTC
    return _region(found["region"]) if found["region"] else None


@lru_cache(maxsize=64)
def _region(name: str) -> tzinfo | None:
    with suppress(ZoneInfoNotFoundError, ValueError, OSError):
        return ZoneInfo(name)
    return None


def meaning_in(zone: tzinfo | None, name: str, year: int) -> tzinfo | None:
    """What the abbreviation means in this zone's winter or summer, if the zone uses it."""
    for month in (1, 7):
        local = datetime(year, month, 1, tzinfo=UTC).astimezone(zone)
        if local.tzname() == name:
            return timezone(local.utcoffset() or timedelta())
    return None
