"""The shipped skills and a team's own. Read once, at start-up, so no call can name a path."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

from integrations.files.front_matter import split_front_matter
from integrations.files.text import FileError, read_text

SHIPPED = Path(__file__).with_name("shipped")
MAX_BYTES = 24_000  # so that a procedure always reaches the model whole
MAX_DESCRIPTION = 1024


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    body: str
    files: dict[str, str]  # the other Markdown files in its folder, by relative path


def _bounded(path: Path) -> str:
    text = read_text(path)
    if len(text.encode()) > MAX_BYTES:
        raise ImproperlyConfigured(f"{path}: over {MAX_BYTES:,} bytes. Split it into several Markdown files.")
    return text


def _markdown_in(folder: Path) -> list[Path]:
    found = (path for path in sorted(folder.rglob("*")) if path.suffix.lower() == ".md" and path.is_file())
    return [
        path for path in found if not any(part.startswith(".") for part in path.relative_to(folder).parts)
    ]


def _read(path: Path) -> Skill:
    head, body = split_front_matter(path, _bounded(path))
    name = str(head.get("name") or path.parent.name).strip().lower()
    description = head.get("description")
    if not isinstance(description, str) or not 0 < len(description.strip()) <= MAX_DESCRIPTION:
        raise ImproperlyConfigured(
            f"{path}: begin with YAML between two `---` lines, holding a `description:` of at most "
            f"{MAX_DESCRIPTION:,} characters. Put it in quotes if it has a colon."
        )
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,63}", name):
        raise ImproperlyConfigured(f"{path}: a skill's name is at most 64 letters, digits and hyphens.")
    if not body.strip():
        raise ImproperlyConfigured(f"{path}: there is no procedure after the front matter.")
    others = (other for other in _markdown_in(path.parent) if other.name.lower() != "skill.md")
    files = {other.relative_to(path.parent).as_posix(): _bounded(other) for other in others}
    return Skill(name, " ".join(description.split()), body.strip(), files)


@cache
def _read_folder(folder: Path) -> dict[str, Skill]:
    if not folder.is_dir():
        raise ImproperlyConfigured(f"AGENT_SKILLS_DIR: {folder} is not a folder.")
    found: dict[str, Skill] = {}
    for path in (path for path in _markdown_in(folder) if path.name.lower() == "skill.md"):
        try:
            skill = _read(path)
        except FileError as error:
            raise ImproperlyConfigured(str(error)) from None
        if found.setdefault(skill.name, skill) is not skill:
            raise ImproperlyConfigured(f"{path}: another skill in {folder} is named {skill.name} too.")
    return found


def skills() -> dict[str, Skill]:
    """A team's skill replaces a shipped one of the same name."""
    own = _read_folder(Path(settings.AGENT_SKILLS_DIR).expanduser()) if settings.AGENT_SKILLS_DIR else {}
    return dict(sorted((_read_folder(SHIPPED) | own).items()))
