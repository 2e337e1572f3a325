from pathlib import Path

import pytest

from integrations.files.front_matter import split_front_matter


@pytest.mark.parametrize(
    "block", ["---\nTitle: Disk\n---", "\n--- \ntitle: Disk\n...", '+++\ntitle = "Disk"\n+++']
)
def test_front_matter_is_split_off(block):
    assert split_front_matter(Path("a.md"), f"{block}\nText") == ({"title": "Disk"}, "\nText")


def test_an_empty_block_is_dropped():
    assert split_front_matter(Path("a.md"), "---\n---\nText") == ({}, "\nText")


@pytest.mark.parametrize(
    "text", ["Text", "---\nCall Sam first\n---\nText", "---\ntitle: a: b\n---\n", "---\nopen"]
)
def test_anything_else_stays_in_the_text(text):
    assert split_front_matter(Path("a.md"), text) == ({}, text)
