"""Telling card and phone numbers from the other numbers in a log."""

from collections.abc import Iterator

from masking.patterns import Match, PatternSet, Range, after, before, compile_pattern

# No issuer's prefix starts with 1, as every epoch time from 2001 to 2033 does.
PLAIN_CARD = r"\b[2-6]\d{12,18}\b"
GROUPED_CARD = r"\b\d{4}(?:[ -]\d{3,6}){2,}\b"
INTERNATIONAL_PHONE = r"\+[1-9]\d{0,14}(?:[ .-]?\(\d{1,4}\)[ .-]?\d{1,10})?(?:[ .-]\d{1,10}){0,6}"
NATIONAL_PHONES = (
    r"(?:\b1[ -])?\([2-9]\d\d\) ?\d{3}[ .-]\d{4}\b",
    r"\b(?:1-)?[2-9]\d\d-\d{3}-\d{4}\b",
    r"\b[2-9]\d\d\.\d{3}\.\d{4}\b",
    r"(?:\(0[1-9]\d{0,3}\)|\b0[1-9]\d{1,2}) \d{3,4} \d{4}\b",
    r"\b0[17]\d{3} \d{6}\b",
    r"\b0[1-9](?: \d\d){4}\b",
)
LABELLED_PHONE = (
    r"(?i)(?:phone|(?:\b|_)(?:tel|mobile|fax|msisdn|whatsapp|sms to)|\b(?:call|ring|text) (?:me|us"
    r"|him|her|them))"
    r"""(?:[ _]?(?:number|no))?(?: (?:is|on|at))?[\s"'\\:=.#]{1,6}(\+?\(?\d{1,15}\)?"""
    r"""(?:[ ./-]?\d{2,8}){0,5})"""
)
MAX_PHONE_DIGITS = 15

_ISSUER = PatternSet(
    r"^(?:4\d{3}|5[1-5]\d\d|222[1-9]|22[3-9]\d|2[3-6]\d\d|27[01]\d|2720|35\d\d|6011|6[25]\d\d"
    r"|64[4-9]\d)\d{12}$",
    r"^3[47]\d{13}$",
    r"^3(?:0[0-5]|[68]\d)\d{11}$",
)
_CARD_LABEL = PatternSet(r"(?i)(?:card|\bpan|\bcc|visa|maestro)(?:[ _]?(?:number|num|no))?\W{1,6}$")
_OTHER_LABEL = PatternSet(
    r"""(?:(?i:(?:\b|_)(?:id|trace|span|offset|seq|inode|bytes|size|hash|nonce|lsn|ts|time|timestamp"""
    r"""|version))"""
    r"""|[a-z]I[dD])[\s"'\\:=]{1,6}$"""
)
_JOINED_BEFORE = PatternSet(r"(?:\w|\d\.|[0-9A-Fa-f]-|_-)$")
_JOINED_AFTER = PatternSet(r"^(?:\w|[.:]\d|-[0-9A-Fa-f]{2})")
_UNIT_AFTER = PatternSet(r"^ ?(?:%|(?:bytes|[kKMG]i?B|[mnu]?s|rows)\b)")
_NOT_A_PHONE = PatternSet(
    r"^\+(?:0\d|1[0-4])(?:00|30|45)(?: |$)",  # a time zone
    r"^\+\d+\.\d+$",
    r"^\d{4}-\d\d-\d\d",
)
_DIGITS = compile_pattern(r"\d+")
_GROUPINGS = ((4, 4, 4, 4), (4, 6, 5), (4, 6, 4), (4, 4, 4, 3), (4, 4, 4, 4, 3))


def plain_card(view: bytes, match: Match) -> Iterator[Range]:
    if _passes_luhn(match[0]) and _is_card(view, match[0], *match.span()):
        yield match.span()


def grouped_cards(view: bytes, match: Match) -> Iterator[Range]:
    """A year may come before the number, and a security code or another number after it."""
    groups = list(_DIGITS.finditer(view, *match.span()))
    done = 0
    for first in range(len(groups)):
        for grouping in _GROUPINGS:
            window = groups[first : first + len(grouping)]
            start, end = window[0].start(), window[-1].end()
            if start < done or tuple(len(group[0]) for group in window) != grouping:
                continue
            digits = b"".join(group[0] for group in window)
            if _passes_luhn(digits) and _is_card(view, digits, start, end, grouped=True):
                done = end
                yield start, end


def _is_card(view: bytes, digits: bytes, start: int, end: int, *, grouped: bool = False) -> bool:
    left = before(view, start)
    if _CARD_LABEL.present(left):
        return True
    issued = _ISSUER.present(digits[:16] if grouped else digits)
    return bool(issued) and not _OTHER_LABEL.present(left) and _stands_alone(view, start, end)


def _passes_luhn(digits: bytes) -> bool:
    values = [digit - ord("0") for digit in reversed(digits)]
    return (sum(values[::2]) + sum(sum(divmod(2 * value, 10)) for value in values[1::2])) % 10 == 0


def international_phone(view: bytes, match: Match) -> Iterator[Range]:
    start = match.start()
    end, digits = _phone_end(view, *match.span())
    number = view[start:end]
    shortest = 11 if number.startswith(b"+1") else 10 if number[1:].isdigit() else 8
    if digits >= shortest and not _NOT_A_PHONE.present(number) and _stands_alone(view, start, end):
        yield start, end


def national_phone(view: bytes, match: Match) -> Iterator[Range]:
    left, right = before(view, match.start()), after(view, match.end())
    beside_a_number = (left[-2:-1].isdigit() and left.endswith(b" ")) or right[1:2].isdigit()
    in_row_of_numbers = beside_a_number and b" " in match[0] and b"(" not in match[0]
    if not in_row_of_numbers and not _OTHER_LABEL.present(left) and _stands_alone(view, *match.span()):
        yield match.span()


def labelled_phone(view: bytes, match: Match) -> Iterator[Range]:
    start = match.start(1)
    end, digits = _phone_end(view, *match.span(1))
    is_address = match[1].count(b".") == 3
    if digits >= 7 and not is_address and not _NOT_A_PHONE.present(match[1]):
        yield start, end


def _phone_end(view: bytes, start: int, end: int) -> tuple[int, int]:
    """Where the number ends, and its count of digits. A date or a time may follow it after a space."""
    if _JOINED_AFTER.present(after(view, end)) or _UNIT_AFTER.present(after(view, end)):
        end = max(view.rfind(b" ", start, end), start)
    while (digits := sum(map(len, _DIGITS.findall(view[start:end])))) > MAX_PHONE_DIGITS:
        end = max(view.rfind(b" ", start, end), start)
    return end, digits


def _stands_alone(view: bytes, start: int, end: int) -> bool:
    right = after(view, end)
    return not (
        _JOINED_BEFORE.present(before(view, start))
        or _JOINED_AFTER.present(right)
        or _UNIT_AFTER.present(right)
    )
