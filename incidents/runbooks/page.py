"""A runbook as HTML whose links work here: to its own headings, and to other runbooks."""

import html
import posixpath
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from urllib.parse import quote, unquote

from django.urls import reverse
from django.utils.safestring import SafeString, mark_safe

from core.web import markdown
from incidents.models import Runbook
from incidents.runbooks import names, outline
from integrations.files.rows import fold

# Keeps a heading from taking the id of something else on the page.
ANCHOR_PREFIX = "section-"

# Cleaned HTML has one spelling. Every opening tag is matched whole, so nothing inside an attribute can be.
_TAG = re.compile(r'<(\w+)((?: [\w-]+="[^"]*")*)>')
_HREF = re.compile(r'^ href="([^"]*)"')


@dataclass(frozen=True)
class Rendered:
    html: SafeString
    contents: list[tuple[str, str]]  # the name and anchor of each main section


def render(runbook: Runbook) -> Rendered:
    body = outline.readable(runbook.body)
    sections = outline.sections(body)
    if sections and sections[0].start == 0 and fold(sections[0].name) == fold(runbook.title):
        body = "\n".join(body.split("\n")[sections.pop(0).text_start :])  # the page has the title already
    anchors = (ANCHOR_PREFIX + section.anchor for section in sections)
    target = _targets(runbook)

    def rewrite(tag: re.Match[str]) -> str:
        if re.fullmatch("h[1-6]", tag[1]):
            return f'<{tag[1]} id="{next(anchors)}">'
        if tag[1] == "a" and (href := _HREF.match(tag[2])):
            address = target(html.unescape(href[1]))
            # With no address it reads as text, which is better than a link to a page that isn't here.
            return f'<a href="{html.escape(address)}"{tag[2][href.end() :]}>' if address else "<a>"
        return tag[0]

    rendered = _TAG.sub(rewrite, markdown.render(body, outside_links=True))
    top = max(2, min((section.level for section in sections), default=2))
    contents = [(each.name, ANCHOR_PREFIX + each.anchor) for each in sections if each.level <= top]
    return Rendered(mark_safe(rendered), contents)


def _targets(runbook: Runbook) -> Callable[[str], str | None]:
    slugs = set(Runbook.objects.values_list("slug", flat=True))

    @cache
    def target(href: str) -> str | None:
        if re.match(r"[a-zA-Z][\w+.-]*:|//", href):
            return href
        path, _, fragment = href.partition("#")
        anchor = f"#{ANCHOR_PREFIX}{fragment.lower()}" if fragment else ""
        if not (path := path.partition("?")[0]):
            return anchor
        joined = posixpath.normpath(posixpath.join(posixpath.dirname(runbook.path), unquote(path)))
        slug: str | None = names.slug_of(joined)
        if slug not in slugs:
            slug = names.best_match(quote(joined), slugs) or names.best_match(path, slugs)
        return reverse("runbook", args=[slug]) + anchor if slug else None

    return target
