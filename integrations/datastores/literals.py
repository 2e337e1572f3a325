"""Takes the values out of a statement, which PostgreSQL may have cut short anywhere."""

import re

from integrations.excerpts import one_line

MAX_QUERY = 300

# Where the end of a string or a comment is in doubt, all that follows goes with it.
_TOKENS = re.compile(
    r"""
      (?P<comment> --[^\n\r]* | /\*(?:(?!/\*).)*?\*/ | /\*.* )
    | [eE]'(?>(?:[^'\\]|\\.|'')*)'
    | (?:[bBxXnN]|[uU]&)?'(?>(?:[^'\\]|\\[^']|'')*)'
    | [eE]?'.*
    | (?P<tag>\$(?:[^\W\d]\w*)?\$) .*? (?:(?P=tag)|\Z)
    | (?P<kept> "[^"]*" | [^\W\d][\w$]* | \$\d+ )
    | \.?\d[\w.]*
    """,
    re.VERBOSE | re.DOTALL,
)


def masked(query: str) -> str:
    return one_line(
        _TOKENS.sub(lambda token: token["kept"] or (" " if token["comment"] else "?"), query), MAX_QUERY
    )
