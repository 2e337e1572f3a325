from typing import Any

from agent.skills import library
from agent.tools.arguments import Name, Words
from agent.tools.builtin import READ
from agent.tools.functions import tool
from core.errors import NotFound, listing
from core.text import quote

trusted_read = tool(**READ, untrusted=False)


@trusted_read
def list_skills() -> dict[str, Any]:
    """List your team's procedures."""
    found = library.skills().values()
    return {"skills": [{"name": skill.name, "description": skill.description} for skill in found]}


@trusted_read
def load_skill(name: Name, file: Words | None = None) -> dict[str, Any]:
    """Read a procedure, such as triage or remediation."""
    skills = library.skills()
    skill = skills.get(name.strip().lower())
    if skill is None:
        raise NotFound(f"There is no skill {quote(name)}. Skills: {listing(skills)}.")
    body = skill.body if file in (None, "", "SKILL.md") else skill.files.get(str(file).removeprefix("./"))
    if body is None:
        raise NotFound(
            f"{skill.name} has no Markdown file {quote(str(file))}. Files: {listing(skill.files)}."
        )
    return {"skill": {"name": skill.name, "body": body, "files": list(skill.files)}}
