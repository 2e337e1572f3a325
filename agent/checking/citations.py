"""`[call 3]` in an answer: the third tool call of its conversation."""

import re

# Also the variants that models write: [Call #3], [calls 3, 4 and 7], [call 3; call 4], [calls 3-5].
CITATION = re.compile(
    r"\\?\[calls?:? ?#?\d{1,9}(?:(?:[,;&–-]| |and|calls?|#){1,12}\d{1,9}){0,20}\\?\](?!\(/)", re.IGNORECASE
)
CODE = re.compile(r"^ *(`{3,}|~{3,})[^\n`]*\n.*?(?:^ *\1|\Z)|(`{1,3})[^`\n]+\2", re.MULTILINE | re.DOTALL)
_OUTSIDE_CODE = re.compile(f"{CODE.pattern}|(?P<citation>{CITATION.pattern})", CODE.flags | re.IGNORECASE)
LONGEST_RANGE = 20


def _numbers(citation: str) -> list[int]:
    numbers: list[int] = []
    for first, last in re.findall(r"(\d+)(?: ?[–-] ?(\d+))?", citation):
        span = range(int(first), int(last or first) + 1)
        numbers += span if 0 < len(span) <= LONGEST_RANGE else [int(first), int(last)]
    return numbers


def cited(text: str) -> list[int]:
    found = (match["citation"] or "" for match in _OUTSIDE_CODE.finditer(text))
    return list(dict.fromkeys(number for citation in found for number in _numbers(citation)))


def linked(text: str, *, page: str, calls: int) -> str:
    """The Markdown with a link for each citation of one of the first `calls` calls."""

    def link(number: int) -> str:
        label = rf"\[call {number}\]"
        return f"[{label}]({page}#call-{number})" if 1 <= number <= calls else label

    return _OUTSIDE_CODE.sub(
        lambda match: " ".join(map(link, _numbers(match[0]))) if match["citation"] else match[0], text
    )
