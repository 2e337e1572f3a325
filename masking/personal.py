"""E-mail addresses, phone and card numbers, and IP addresses in text."""

import ipaddress
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from masking import numbers
from masking.patterns import Match, PatternSet, Range, after, before, blank_escapes, narrow

Kind = Literal["email", "phone", "card", "ip"]


class Span(NamedTuple):
    start: int
    end: int
    kind: Kind


EMAIL = r"[\w\xc0](?:[\w\xc0.%+-]|'[\w\xc0])*(?:@|%40)((?:[A-Za-z0-9\xc0-]+\.)+[A-Za-z\xc0]{2,})"
IPV4 = r"\d+(?:\.\d+){3,}"
# A whole run of digits and colons, with "::" or eight groups in it, so that a time of day is no candidate.
_IPV6 = r"[0-9A-Fa-f:]*(?:::|(?::[0-9A-Fa-f]{1,4}){7})[0-9A-Fa-f:]*(?:(?:\.\d{1,3}){3})?"

_NOT_A_DOMAIN = PatternSet(
    r"\.(?:service|socket|timer|target|mount|slice|scope|device|path|swap)$",  # systemd units
    r"\.(?:png|jpe?g|gif|svg|webp|js|css|json|ya?ml|log|txt|conf|tgz|gz|jar|go)$",
    r"^v?\d+\.\d+\.\d+[.-]",
)
_URL_USER = PatternSet(r"""://(?:[^\s/@:"']*:)?$""")
_VERSION_BEFORE = PatternSet(
    r"""(?i)(?:version|(?:\b|_)(?:ver|v|release|build|firmware|kernel|revision|section|oid))s?"""
    r"""(?: is)?[\s"'\\:=(\[.]{1,6}$""",
    r"(?:[^\s=]==|~)$",
)
_PRODUCT_BEFORE = PatternSet(r"""(?:^|[\s("'=:])(?:[A-Z][\w.-]*[a-z]\w*|OPR|openresty|nginx|curl|python)/$""")
_PACKAGE_BEFORE = PatternSet(r"[A-Za-z0-9][_-]$", r"(?i)\b(?:upgrad|downgrad|bump)\w* .*(?:from|to) $")
_FILE_AFTER = PatternSet(r"^(?:-(?:rc|beta|alpha|SNAPSHOT)|\.(?:RELEASE|Final|jar|tar|zip|el\d)|_none_)")
_PORT_AFTER = PatternSet(r"^:\d")
_PRIVATE = (b"10.", b"192.168.", b"172.", b"127.")


def find_personal(text: str) -> list[Span]:
    """The personal values in `text`, in order and without overlaps."""
    view = blank_escapes(narrow(text))
    found = [
        Span(start, end, _RULES[index].kind)
        for index, match in _CANDIDATES.finditer(view)
        for start, end in _RULES[index].confirm(view, match)
    ]
    return without_overlaps(found)


def mask_personal(text: str) -> str:
    """`text` with `[email]`, `[phone]` and `[card]`. IP addresses stay: an operator's record needs them."""
    parts: list[str] = []
    done = 0
    for start, end, kind in find_personal(text):
        if kind != "ip":
            parts += text[done:start], f"[{kind}]"
            done = end
    return "".join(parts) + text[done:]


def without_overlaps(spans: list[Span]) -> list[Span]:
    """The spans in order. Where two overlap, the first grows to cover both."""
    kept: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        if kept and span.start < kept[-1].end:
            kept[-1] = kept[-1]._replace(end=max(span.end, kept[-1].end))
        else:
            kept.append(span)
    return kept


def _email(view: bytes, match: Match) -> Iterator[Range]:
    is_login = match[0].startswith(b"git@") or (
        _URL_USER.present(before(view, match.start())) and b"%40" not in match[0]
    )
    if not is_login and not _NOT_A_DOMAIN.present(match[1]):
        yield match.span()


def _ipv4(view: bytes, match: Match) -> Iterator[Range]:
    parts = match[0].split(b".")
    start = match.start()
    # tcpdump and BSD's netstat write the port as a fifth part.
    if len(parts) == 5 and len(parts[0]) > 1 and len(parts[4]) > 1:
        parts.pop()
    address = b".".join(parts)
    if _is_address(address) and not _is_version(view, start, start + len(address)):
        yield start, start + len(address)


def _is_version(view: bytes, start: int, end: int) -> bool:
    left, right, address = before(view, start), after(view, end), view[start:end]
    if left[-1:].isalpha() or right[:1].isalpha():
        return True
    if _PORT_AFTER.present(right):
        return False
    if _VERSION_BEFORE.present(left) or _FILE_AFTER.present(right):
        return True
    if _PRODUCT_BEFORE.present(left):
        return not address.startswith(_PRIVATE)
    return address[1:2] == b"." and bool(_PACKAGE_BEFORE.present(left))


def _ipv6(view: bytes, match: Match) -> Iterator[Range]:
    start, end = match.span()
    if before(view, start)[-1:].isalnum():  # the match began inside a label, as in "source:fe80::1"
        start = view.index(b":", start) + 1
    elif view.startswith(b":", start) and not view.startswith(b"::", start):
        start += 1
    if after(view, end)[:1].isalnum():  # or ended inside a word
        end = view.rindex(b":", 0, end)
    # Java writes the port after one more colon, and so does an error message its next part.
    for address in (view[start:end], view[start:end].rpartition(b":")[0]):
        if _is_address(address) and _reads_as_ipv6(address):
            yield start, start + len(address)
            return


def _reads_as_ipv6(address: bytes) -> bool:
    """False for code such as `Face::add` and `[::2]`, and for a hardware address of eight bytes."""
    groups = address.split(b":")
    if len(groups) == 8:
        return any(len(group) != 2 for group in groups)
    return address == b"::1" or any(len(group) >= 4 and not group.isalpha() for group in groups)


def _is_address(address: bytes) -> bool:
    try:
        ipaddress.ip_address(address.decode("ascii"))
    except ValueError:
        return False
    return True


class _Rule(NamedTuple):
    kind: Kind
    candidate: str
    confirm: Callable[[bytes, Match], Iterator[Range]]


_RULES = (
    _Rule("email", EMAIL, _email),
    _Rule("ip", IPV4, _ipv4),
    _Rule("ip", _IPV6, _ipv6),
    _Rule("card", numbers.PLAIN_CARD, numbers.plain_card),
    _Rule("card", numbers.GROUPED_CARD, numbers.grouped_cards),
    _Rule("phone", numbers.INTERNATIONAL_PHONE, numbers.international_phone),
    *(_Rule("phone", shape, numbers.national_phone) for shape in numbers.NATIONAL_PHONES),
    _Rule("phone", numbers.LABELLED_PHONE, numbers.labelled_phone),
)
_CANDIDATES = PatternSet(*(rule.candidate for rule in _RULES))
