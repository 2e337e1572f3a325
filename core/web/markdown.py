"""Markdown from runbooks and models, as HTML that can neither run nor fetch anything."""

import re

import nh3
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt

# No images: loading one sends whatever its address holds to a stranger, with no click.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("image")
_LOCAL_PATH = re.compile(r"/(?!/)[\w/#.-]*")


def _local_only(tag: str, attribute: str, value: str) -> str | None:
    return value if attribute != "href" or _LOCAL_PATH.fullmatch(value) else None


def render(text: str, *, outside_links: bool) -> SafeString:
    html = nh3.clean(
        _PARSER.render(text),
        tags=nh3.ALLOWED_TAGS - {"img"},
        url_schemes={"http", "https", "mailto"},
        attribute_filter=None if outside_links else _local_only,
    )
    # A block that scrolls sideways must be reachable by keyboard.
    return mark_safe(html.replace("<pre>", '<pre tabindex="0">'))


def escape(text: str) -> str:
    """Text on one line, with Markdown's special characters escaped."""
    return re.sub(r"([\\`*_\[\]<>&|~#])", r"\\\1", " ".join(text.split()))


def escape_lines(text: str, indent: str = "") -> str:
    """As `escape`, but line breaks and paragraphs stay. `indent` keeps them inside a list's item."""
    # A line of dashes would make a heading of the one above it.
    lines = "\n".join(re.sub(r"^(?=[-= ]+$)", r"\\", escape(line)) for line in text.strip().splitlines())
    paragraphs = re.split(r"\n{2,}", lines)
    return f"\n\n{indent}".join(one.replace("\n", f"  \n{indent}") for one in paragraphs)


def code_block(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text}\n{fence}"
