"""The words that trackers and monitors use for severity."""

import re
import unicodedata
from typing import Literal

Severity = Literal["SEV1", "SEV2", "SEV3"]

_WORDS: dict[Severity, str] = {
    "SEV1": "critical crit fatal emergency emerg disaster blocker highest urgent page",
    "SEV2": "high major error err warning warn medium moderate normal average",
    "SEV3": "low lowest minor trivial planning info informational information notice ticket none",
}
_BY_WORD = {word: severity for severity, words in _WORDS.items() for word in words.split()}
_NUMBERED = re.compile(r"(?:sev(?:erity)?|s|p|prio(?:rity)?)?[\s_:#–-]*0?([0-5])(?:\.0)?(?:[\s:(–-]+[^\d]*)?")


def severity_of(word: str) -> Severity | None:
    """SEV1 from `sev1`, `Sev 1`, `P1`, `1 - Critical` or `critical`. None for a word it doesn't know."""
    text = unicodedata.normalize("NFKC", word).strip().removesuffix(".").lower()
    if numbered := _NUMBERED.fullmatch(text[:100]):
        level = int(numbered[1])
        return "SEV1" if level <= 1 else "SEV2" if level == 2 else "SEV3"
    return _BY_WORD.get(text)
