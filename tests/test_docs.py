"""The manual keeps up with the product."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
SETTING = r"(?:SECONDER|AGENT)_[A-Z_]*[A-Z]"


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_settings_page_lists_every_setting():
    read = set(re.findall(rf'"({SETTING})"', (ROOT / "seconder/settings.py").read_text()))
    listed = set(re.findall(f"`({SETTING})`", (ROOT / "docs/settings.md").read_text()))
    assert len(read) > 40
    assert read - listed == set()
