"""Secrets known by the name they are assigned to in text: `name=value`, `name: value`, `--name value`."""

from collections.abc import Iterator

from masking.names import MAX_NAME, PASSWORD, REFERENCE, SECRET_NAME, is_placeholder, is_secret_name
from masking.patterns import Match, Range, blank_escapes, compile_pattern

_QUOTE = r"""(?:\\*["'])?"""
_NAMED = rf"({SECRET_NAME}|\b(?i:pass))"
NAME = (
    rf"{_NAMED}(?:{_QUOTE},?\s+{_QUOTE}value{_QUOTE}: *|{_QUOTE},{_QUOTE}value{_QUOTE}: *"
    rf"|{_QUOTE}\]?[ \t]*(?:=>|:=|=|:)[ \t]*)"
    rf"""|(?:^|[\s"'])--?[\w.-]{{0,40}}?{_NAMED}(?:[ \t]+|\\*["'], ?)"""
)
_NAME = compile_pattern(NAME)
_NAME_CHARACTERS = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-/["
_PASSWORD = compile_pattern(rf"(?i){PASSWORD}|.*pass")

_OPENING_QUOTE = compile_pattern(r"""[bu]?(\\*)(["'`])""")
_QUOTE_OR_LINE_END = compile_pattern(r"""(\\*)(["'`\n]|$)""")
_BRACKET = compile_pattern(r"[\[\]{}\n]")
_BLOCK = compile_pattern(r"[|>][+-]?\r?\n([ \t]+)")
_SCHEME = compile_pattern(r"(?i)(?:bearer|basic|token|negotiate|ntlm|apikey|bot|splunk|geniekey|ssws) +")
_REFERENCE = compile_pattern(REFERENCE)
_COOKIES = compile_pattern(
    r"""[\w.%-]+=(?:"[^\s;",]+"|[^\s;"'\\]*)(?:; ?[\w.%-]+=(?:"[^\s;",]+"|[^\s;"'\\]*))*"""
)
_CLOSING = r"""\\[nr]|\\*["'`](?:[\s,;)\]}>]|$)|$"""
_WORD_END = compile_pattern(rf"\s|(?:[&;,]|&amp;|\\u0026)[A-Za-z_][\w.\[\]-]{{0,40}}=|</|{_CLOSING}")
_LINE_END = compile_pattern(rf"[\r\n]|\s#|[ ,;][\w.-]{{1,40}}(?:=|: )|{_CLOSING}")
_PROSE = compile_pattern(r"[A-Za-z][a-z']{0,14}(?:[,:]? [A-Za-z\"']|:)")
_ERROR = compile_pattern(r"(?i)(?:connection|context|dial|permission|access|must|cannot|not|too) [a-z]")
# These names also start status lines, such as "auth: failing". A status is a participle, a last word or a figure.
_STATUS_SUBJECT = compile_pattern(r"(?i)(?:[a-z]+-)*auth|authorization|token|credentials?|creds|cookies?")
_STATUS = compile_pattern(
    r"[(*]*(?:[A-Za-z][a-z]{1,12}(?:ing|ed)[.!?*]*|(?:[A-Za-z][a-z]{1,14}|[A-Z]{2,10})[.!?]\**"
    r"|\d{1,3}(?:[./]\d{1,3})?(?:%|ms|s|xx)?\.?)"
)
_WORD = compile_pattern(r"[A-Za-z][a-z]{1,14}(?:-[a-z]+)*|\W+")
_PUNCTUATION = b",;)]} \t"


def find(view: bytes) -> Iterator[Range]:
    done = 0
    for match in _NAME.finditer(view):
        start = match.end()
        # Reading no value twice keeps this linear.
        if start < done or not _announces_secret(view, match):
            continue
        start, done = _value(view, match)
        value = view[start:done]
        if value.strip(_PUNCTUATION) and not is_placeholder(value):
            yield start, done


def _name(view: bytes, match: Match) -> tuple[bytes, bytes]:
    """The text just before the whole name, and that name."""
    start, end = max(match.span(1), match.span(2))
    reach = view[max(0, start - MAX_NAME) : start]
    before = blank_escapes(reach).rstrip(_NAME_CHARACTERS)
    return reach[: len(before)], reach[len(before) :] + view[start:end]


def _announces_secret(view: bytes, match: Match) -> bool:
    following = view[match.end() : match.end() + 2]
    is_option = match.start(2) >= 0
    if (is_option and following.lstrip(b"\"'").startswith(b"-")) or following in (b"= ", b"=="):
        return False
    if match[0].endswith(b":") and following.startswith(b":"):  # a path in C++ or Rust
        return False
    if match[0].endswith((b"= ", b"=\t")) and not match[0].rstrip()[:-1].endswith((b" ", b"\t", b":")):
        return False  # "password= user=bob" assigns nothing
    before, name = _name(view, match)
    if before.endswith(b"arn:") or (name.lower() == b"sessionid" and following == b"0x"):
        return False  # an AWS resource's name; ZooKeeper's number for a connection
    if name.lower() == b"pass" and (name == b"PASS" or following[:1].isdigit()) and b"=" not in match[0]:
        return False  # a test runner's verdict or count
    return is_secret_name(name.decode("latin-1"), following.lstrip(b"\"'").decode("latin-1"))


def _value(view: bytes, match: Match) -> Range:
    start = match.end()
    word = max(match[1] or b"", match[2] or b"").lower()
    if word.startswith(b"cookie") and (cookies := _COOKIES.match(view, start)):
        return cookies.span()
    if scheme := _SCHEME.match(view, start):
        start = scheme.end()
    if quote := _OPENING_QUOTE.match(view, start):
        return quote.end(), _closing_quote(view, quote)
    if block := _BLOCK.match(view, start):
        return block.end(), _block_end(view, block)
    if reference := _REFERENCE.match(view, start):
        return start, _end(view, reference.end())
    if view[start : start + 1] in (b"[", b"{"):
        return start, _end(view, _closing_bracket(view, start))
    if match[0].endswith(b": ") and not scheme:
        return _after_colon(view, match, is_password=bool(_PASSWORD.fullmatch(word)))
    return start, _end(view, start)


def _after_colon(view: bytes, match: Match, *, is_password: bool) -> Range:
    """A colon also joins the parts of an error message, as in "cannot refresh token: connection refused"."""
    start = match.end()
    if (_ERROR if is_password else _PROSE).match(view, start):
        return start, start
    end = _end(view, start)
    before, name = _name(view, match)
    value = view[start:end]
    is_status = _STATUS.fullmatch(value) or (name == b"Auth" and _WORD.fullmatch(value))
    if is_status and _STATUS_SUBJECT.fullmatch(name):
        return start, start
    opens_line = before.rstrip(b" \t-")[-1:] in (b"", b"\n")
    if is_password and opens_line and not is_placeholder(value):
        return start, _end(view, end, whole_line=True)  # in YAML, a passphrase needs no quotes
    return start, end


def _end(view: bytes, start: int, *, whole_line: bool = False) -> int:
    end = next((_LINE_END if whole_line else _WORD_END).finditer(view, start)).start()
    return start + len(view[start:end].rstrip(_PUNCTUATION))


def _closing_quote(view: bytes, opening: Match) -> int:
    # Each level of escaping doubles the backslashes inside the string, and adds one before its quotes.
    escapes = len(opening[1])
    return next(
        found.start(2) - (escapes if found[2] == opening[2] else 0)
        for found in _QUOTE_OR_LINE_END.finditer(view, opening.end())
        if found[2] in (b"\n", b"")
        or (found[2] == opening[2] and len(found[1]) % (2 * escapes + 2) == escapes)
    )


def _closing_bracket(view: bytes, start: int) -> int:
    spans_lines = view[start + 1 : start + 2] in (b"\r", b"\n")
    depth = 0
    for found in _BRACKET.finditer(view, start):
        if found[0] == b"\n" and not spans_lines:
            return found.start()
        depth += (found[0] in (b"[", b"{")) - (found[0] in (b"]", b"}"))
        if depth == 0:
            return found.end()
    return len(view)


def _block_end(view: bytes, block: Match) -> int:
    """The end of a YAML block scalar: the last line indented as far as its first."""
    end = view.find(b"\n", block.end())
    while end >= 0 and view.startswith(block[1], end + 1):
        end = view.find(b"\n", end + 1)
    return end if end >= 0 else len(view)
