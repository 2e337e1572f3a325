"""The source's regular expressions mean the same on every supported Python."""

import re
from pathlib import Path

ROOT = Path(__file__).parent.parent
POSSESSIVE_GROUP = re.compile(r"(?<!\\)\)(?:[*+?]|\{+[\d,]+\}+)\+")


def test_no_group_is_repeated_possessively():
    """Before 3.11.5, and so on Debian 12, `(?:x)*+` matches wrongly (CPython's gh-106052). Write `(?>(?:x)*)`."""
    packages = [each.parent for each in ROOT.glob("*/__init__.py") if each.parent.name != "tests"]
    files = [file for package in packages for file in package.rglob("*.py")]
    assert files
    assert [file for file in files if POSSESSIVE_GROUP.search(file.read_text())] == []
