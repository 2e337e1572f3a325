from agent.checking import citations, claims, quotations
from agent.checking.prose import passages
from agent.checking.records import Records
from core.text import shorten

MAX_OF_A_KIND = 5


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
        "It cites call {}, which was not made.": [
            str(number) for number in citations.cited(answer) if not 1 <= number <= len(records.results)
        ],
    }
    return [
        wording.format(shorten(item, 160))
        for wording, items in kinds.items()
        for item in list(dict.fromkeys(items))[:MAX_OF_A_KIND]
    ]
