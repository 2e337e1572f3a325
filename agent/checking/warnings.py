"""The warnings shown under an answer."""

import re

from agent.checking import citations, claims, quotations
from agent.checking.prose import passages
from agent.checking.records import Records
from core.text import shorten

MAX_OF_A_KIND = 5
_IS_WELL = r"[*`]*(?: service)? (?:is|looks|seems|remains) (?:\w+ly |now |still )?[*`]*"
_IS_WELL += r"(?:operational|healthy|fine|ok|okay)\b"


def _called_well(answer: str, records: Records) -> list[str]:
    """Failing services that the answer calls well, with no word of their alerts."""
    if re.search(r"\b(failing|firing)\b", answer, re.IGNORECASE):
        return []
    failing = sorted(records.failing)
    return [name for name in failing if re.search(rf"(?i)(?<![\w.-]){re.escape(name)}{_IS_WELL}", answer)]


def check(answer: str, records: Records) -> list[str]:
    """A sentence for each thing in the answer that the records do not bear out."""
    found = list(passages(answer))
    kinds = {
        "No record shows that this was done: “{}”": [
            one.text for one in found if claims.is_unfounded(one, records)
        ],
        "No result holds this quotation: “{}”": [
            line for one in found for line in quotations.unseen_lines(one, records)
        ],
        "No result mentions {}.": [id_ for one in found for id_ in quotations.unseen_incidents(one, records)],
        "{} is failing: a critical alert is firing on it.": _called_well(answer, records),
        "It cites call {}, which was not made.": [
            str(number) for number in citations.cited(answer) if not 1 <= number <= len(records.results)
        ],
    }
    return [
        wording.format(shorten(item, 160))
        for wording, items in kinds.items()
        for item in list(dict.fromkeys(items))[:MAX_OF_A_KIND]
    ]
