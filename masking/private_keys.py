"""PEM private keys: whole, cut off, or logged a line at a time in either order."""

from collections.abc import Iterator, Sequence

from masking.names import MASK
from masking.patterns import Range, blank_escapes, compile_pattern, narrow, replace_ranges

_LABEL = r" [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-{0,5}"
MARKER = rf"-{{0,5}}(?:BEGIN|END){_LABEL}"
_MARKER = compile_pattern(MARKER)
_WHOLE = compile_pattern(rf"-{{0,5}}BEGIN{_LABEL}(?s:.*?)END{_LABEL}")
_BASE64 = r"(?:[A-Za-z0-9+/]|\\/)"
_LONG_RUN = compile_pattern(rf"{_BASE64}{{40,}}={{0,2}}")
_LAST_WORD = compile_pattern(rf"""(?:^|[\s"'])({_BASE64}+={{0,2}})["',}}\s\\]*$""")
_WORD = compile_pattern(rf"{_BASE64}+={{0,2}}")
_ESCAPED_BREAK = compile_pattern(r"\\+[nr]")
_LINE = compile_pattern(r"[^\r\n]+")


def find(view: bytes) -> Iterator[Range]:
    if b"PRIVATE KEY" not in view:
        return
    view = _ESCAPED_BREAK.sub(lambda match: b"\n" * len(match[0]), view)
    yield from (match.span() for match in _WHOLE.finditer(view))
    yield from (match.span() for match in _MARKER.finditer(view))
    lines = [match.span() for match in _LINE.finditer(view)]
    found = _key_material([[view[start:end]] for start, end in lines])
    for (offset, _), (ranges,) in zip(lines, found, strict=True):
        yield from ((offset + start, offset + end) for start, end in ranges)


def mask_across(items: Sequence[object]) -> Sequence[object]:
    """Mask the body of a key whose lines are separate items: strings, or records that hold strings."""
    fields = [_fields(item) for item in items]
    if not any("PRIVATE KEY" in text for strings in fields for text in strings):
        return items
    found = _key_material([[blank_escapes(narrow(text)) for text in strings] for strings in fields])
    return [
        _with_fields(item, (replace_ranges(*pair, MASK) for pair in zip(strings, ranges, strict=True)))
        for item, strings, ranges in zip(items, fields, found, strict=True)
    ]


def _fields(item: object) -> list[str]:
    parts = item.values() if isinstance(item, dict) else item if isinstance(item, list | tuple) else [item]
    return [part for part in parts if isinstance(part, str)]


def _with_fields(item: object, fields: Iterator[str]) -> object:
    def swap(part: object) -> object:
        return next(fields) if isinstance(part, str) else part

    if isinstance(item, dict):
        return {key: swap(part) for key, part in item.items()}
    if isinstance(item, list | tuple):
        parts = [swap(part) for part in item]
        return parts if isinstance(item, list) else tuple(parts)
    return swap(item)


def _key_material(lines: list[list[bytes]]) -> list[list[list[Range]]]:
    """The ranges to mask in each field of each line.

    Other lines may be interleaved, so a long run of base64 counts anywhere. A short one, as a key's last line
    is, counts only where an unbroken chain of them leads to a marker.
    """
    marked = [any(_MARKER.search(field) for field in line) for line in lines]
    has_key = any(marked)
    found = [[_long_runs(field) if has_key else [] for field in line] for line in lines]
    for order in (range(len(lines)), reversed(range(len(lines)))):
        chained = False
        for index in order:
            if chained or marked[index]:
                words = [_short_runs(field) for field in lines[index]]
                for ranges, word in zip(found[index], words, strict=True):
                    ranges += word
                chained = marked[index] or any(words)
    return found


def _long_runs(field: bytes) -> list[Range]:
    return [match.span() for match in _LONG_RUN.finditer(field) if _is_mixed_case(match[0])]


def _short_runs(field: bytes) -> list[Range]:
    if _MARKER.search(field):  # a key that has lost its line breaks
        words = (match for match in _WORD.finditer(field) if len(match[0]) % 4 == 0)
        return [word.span() for word in words if word[0].endswith(b"==") or _is_mixed_case(word[0])]
    last = _LAST_WORD.search(field)
    return [last.span(1)] if last and (last[1].endswith(b"=") or _is_mixed_case(last[1])) else []


def _is_mixed_case(word: bytes) -> bool:
    """Tells base64 from words, numbers and hexadecimal digests."""
    return word[1:] != word[1:].lower() and word != word.upper()
