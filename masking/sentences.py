"""Secrets stated in a sentence: "with password X", "the token is X"."""

from collections.abc import Iterator

from masking.names import PASSWORD, is_placeholder
from masking.patterns import Range, compile_pattern

# Groups: a preposition; a password's name; a verb; the value, in one of three quotes or bare.
SENTENCE = (
    r"(?i)(?:\b(with|using) +(?:(?:the|a|new|old|temporary|default) +){0,2})?"
    rf"\b(?:({PASSWORD})|token|api[ _-]?key|(?:access|secret) key|client secret)"
    r"((?: (?:for|of) [\w@.-]{1,40})? (?:is|was|(?:(?:is|was) )?(?:(?:re)?set |changed )?to)(?: now)?:?)? +"
    r"""(?:'([^'\n]{1,200})'|\\?"([^"\\\n]{1,200})\\?"|`([^`\n]{1,200})`|([^\s"'`\\]+))"""
)
_SENTENCE = compile_pattern(SENTENCE)
MIN_LENGTH = 4
_PUNCTUATION = b".,;:?)]}"
# Words, a short figure, a time, a path, an option, an address, or another field.
_ORDINARY = compile_pattern(
    r"[(\[*]*(?:[A-Z]?[a-z\xc0]+|[A-Z]+)(?:[-/_.][A-Za-z][a-z]*)*(?:\(s|\*+|!)?|\(?\d{1,3}(?:\.\d+)?[a-z%+]{0,2}"
    r"|(?:\d{4}-\d\d-|\d\d?:)\d\d.*|(?:[/~(\[<]|\./|--?[a-z]|\w+://|[A-Za-z_][\w.-]*=[^=]).*"
    r"|[\w.+-]+@[\w-]+\.[a-z.]+|\W*|(?i:md5|(?:scram-)?sha-?\d+)"
)
# What follows "with password" when the sentence is about passwords, and gives none.
_PROSE_AFTER_PASSWORD = compile_pattern(
    r"(?i)[a-z-]+(?:ed|ing|ions?|ments?|ity|ly|age)|auth|logins?|resets?|polic(?:y|ies)|managers?|files?|prompts?"
    r"|hash(?:es)?|expiry|recovery|changes?|length|strength|rules|fields?|checks?|grant|support|errors?|issues?"
    r"|problems?|failures?|fails|works|from|that|which|when|while|where|then|than|instead|only|alone|again|over"
    r"|into|with|without|because|before|after|until|unless|since|does(?:n)?|will|would|should|must|have|were"
    r"|given|shown|above|below|here|there|your|this|they|also|still|sent|kept|access|sign-in|rather|and|for|the"
    r"|not|but|nor|via|set|has|was|are|can|may|you|now|too|[a-z]{1,2}|\W*|--.*|[(\[<][a-z]+(?:=.*)?|md5|scram.*"
)
_TOKEN = compile_pattern(r"[\w+/=.~-]{12,}")
_LETTER_BY_DIGIT = compile_pattern(r"[A-Za-z]\d|\d[A-Za-z]")


def find(view: bytes) -> Iterator[Range]:
    for match in _SENTENCE.finditer(view):
        start, end = max(match.span(group) for group in range(4, 8))
        quoted = match.start(7) < 0
        value = view[start:end] if quoted else view[start:end].rstrip(_PUNCTUATION)
        if is_placeholder(value) or is_placeholder(view[start:end]):
            continue
        preposition, password, verb = match.group(1, 2, 3)
        if not password:
            secret = bool(
                (preposition or verb) and _TOKEN.fullmatch(value) and _LETTER_BY_DIGIT.search(value)
            )
        elif quoted:
            secret = bool(preposition or verb) or (len(value) >= MIN_LENGTH and b" " not in value)
        elif preposition and not verb:
            secret = not _PROSE_AFTER_PASSWORD.fullmatch(value)
        else:
            secret = len(value) >= MIN_LENGTH and not _ORDINARY.fullmatch(value)
        if secret:
            yield start, start + len(value)
