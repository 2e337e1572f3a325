"""What a rationale must be, and what is kept of it."""

import re

from core.errors import Refusal
from core.text import storable
from masking import mask_personal, mask_secrets

MIN_RATIONALE = 8
MAX_RATIONALE = 2000
# Python calls these printable, and the fillers even letters, but they draw nothing.
BLANKS = re.compile("[\u034f\u115f\u1160\u2800\u3164\uffa0\ufe00-\ufe0f\U000e0100-\U000e01ef]")


def for_the_record(text: str) -> str:
    """Someone's words as the audit log, which is for ever, may keep them."""
    return mask_personal(mask_secrets(storable(text).replace("\r\n", "\n").strip()))


def clean(text: str) -> str:
    typed = text.replace("\r\n", "\n").strip()
    # Padding with spaces or invisible characters makes no rationale longer.
    drawn = (char for char in BLANKS.sub("", typed) if char.isprintable() or char.isspace())
    visible = " ".join("".join(drawn).split())
    if len(typed) > MAX_RATIONALE:
        raise Refusal(
            "bad_rationale", f"A rationale is at most {MAX_RATIONALE:,} characters, not {len(typed):,}."
        )
    if len(visible) < MIN_RATIONALE or not any(char.isalnum() for char in visible):
        raise Refusal("bad_rationale", f"Say why, in words: at least {MIN_RATIONALE} characters.")
    return for_the_record(typed)
