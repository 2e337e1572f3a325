"""Stable pseudonyms (`ip-1`, `email-2`) for the personal values that a language model is not shown."""

from collections.abc import Callable, Iterator
from typing import TypeVar, cast

from masking import Span, find_personal, map_text, texts
from masking.patterns import PatternSet, blank_escapes, compile_pattern, narrow
from masking.personal import EMAIL, IPV4, Kind, without_overlaps

T = TypeVar("T")

INVENTED = ""
"""The true value of a pseudonym that the model made up."""

_REST_OF_WORD = r"(?:[A-Za-z0-9]|-\d)*"
# The second group is empty for a pseudonym, and not for `ip-10-0-0-1` or `card-3ds`.
_WORD = PatternSet(rf"(?:\b|_)((?i:ip|email|phone|card)-\d{{1,9}})({_REST_OF_WORD})")
_TAIL = compile_pattern(_REST_OF_WORD)
_LETTERS_AND_DIGITS = bytes(byte for byte in range(128) if chr(byte).isalnum())
_MIGHT_BE_KNOWN = PatternSet(EMAIL, IPV4, r"\+?\d{7,}", r"\+?\(?\d+(?:\)?[ ./-]\d+)+")


class Pseudonyms:
    """The pseudonyms of one conversation. `hide` and `reveal` both add to `known`: store it after either."""

    def __init__(self, known: dict[str, str] | None = None) -> None:
        self.known = {} if known is None else known
        self._pseudonyms = {value: pseudonym for pseudonym, value in self.known.items()}
        self._numbers: dict[str, int] = {}

    def hide(self, value: T) -> T:
        """A string or JSON value as the model may see it."""
        return map_text(value, self._hide_text)

    def reveal(self, value: T) -> T:
        """The model's string or JSON value with the true values put back."""
        return map_text(value, lambda text: _replace_words(text, self._true_value))

    def unknown(self, value: object) -> list[str]:
        """The words in the model's `value` that look like pseudonyms and stand for nothing."""
        words = (text[start:end] for text in texts(value) for start, end in _words(text))
        return list(dict.fromkeys(word for word in words if self._is_unknown(word)))

    def _is_unknown(self, word: str) -> bool:
        if word.islower():
            return self.known.get(word, INVENTED) == INVENTED
        # `CARD-1234` is a ticket, but `IP-1` beside a known `ip-1` is a pseudonym that `reveal` would miss.
        return word.lower() in self.known

    def _true_value(self, word: str) -> str:
        # An invention comes back in the history. Unless remembered, it would then pass for a real name.
        return self.known.setdefault(word, INVENTED) or word

    def _hide_text(self, text: str) -> str:
        view = blank_escapes(narrow(text))
        spans = without_overlaps([*find_personal(text), *self._seen_before(text, view)])
        parts: list[str] = []
        done = 0
        for start, end, kind in _whole_words(view, spans):
            parts.append(_replace_words(text[done:start], self._hide_lookalike))
            parts.append(self._pseudonym(text[start:end], kind))
            done = end
        return "".join(parts) + _replace_words(text[done:], self._hide_lookalike)

    def _seen_before(self, text: str, view: bytes) -> Iterator[Span]:
        """A value once hidden stays hidden where it comes back without the label that gave it away."""
        for _, match in _MIGHT_BE_KNOWN.finditer(view):
            if pseudonym := self._pseudonyms.get(text[match.start() : match.end()]):
                yield Span(*match.span(), cast(Kind, pseudonym.partition("-")[0]))

    def _hide_lookalike(self, word: str) -> str:
        """A real name such as `ip-1` stands for itself, unless that pseudonym is taken."""
        if word not in self.known and word not in self._pseudonyms:
            self.known[word] = self._pseudonyms[word] = word
        if self.known.get(word) == INVENTED:
            return word
        return self._pseudonym(word, word.partition("-")[0])

    def _pseudonym(self, value: str, kind: str) -> str:
        if value not in self._pseudonyms:
            number = self._numbers.get(kind, 1)
            while f"{kind}-{number}" in self.known:
                number += 1
            self._numbers[kind] = number
            self._pseudonyms[value] = f"{kind}-{number}"
            self.known[f"{kind}-{number}"] = value
        return self._pseudonyms[value]


def _words(text: str) -> Iterator[tuple[int, int]]:
    for _, match in _WORD.finditer(blank_escapes(narrow(text))):
        start, end = match.span(1)
        if not match[2] and text[start:end].isascii():
            yield start, end


def _replace_words(text: str, replacement: Callable[[str], str]) -> str:
    parts: list[str] = []
    done = 0
    for start, end in _words(text):
        if text[start:end].islower():
            parts += text[done:start], replacement(text[start:end])
            done = end
    return "".join(parts) + text[done:]


def _whole_words(view: bytes, spans: list[Span]) -> list[Span]:
    """Widen each span over what would run into its pseudonym: `10.0.0.1-5` must not become `ip-1-5`."""
    widened: list[Span] = []
    for index, (start, end, kind) in enumerate(spans):
        done = widened[-1].end if widened else 0
        limit = spans[index + 1].start if index + 1 < len(spans) else len(view)
        start = done + len(view[done:start].rstrip(_LETTERS_AND_DIGITS))
        end = next(_TAIL.finditer(view, end, limit)).end()
        if widened and start == done:
            widened[-1] = widened[-1]._replace(end=end)
        else:
            widened.append(Span(start, end, kind))
    return widened
