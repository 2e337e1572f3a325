"""Fills `${NAME}` from the worker's environment, and keeps those values out of what is stored."""

import os
import re
from collections.abc import Mapping

from integrations.errors import IntegrationError

REFERENCE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
MIN_SECRET_LENGTH = 6  # hiding a value such as "1" would only garble the output


def fill(templates: Mapping[str, str]) -> dict[str, str]:
    if missing := [name for name in _names(templates) if not os.environ.get(name)]:
        raise IntegrationError(
            f"Set {', '.join(missing)} in the environment of the workers, or in .env, and restart them."
        )
    return {key: REFERENCE.sub(lambda match: os.environ[match[1]], text) for key, text in templates.items()}


def hide(text: str, templates: Mapping[str, str]) -> str:
    """Puts `${NAME}` back wherever a program or server echoed its value."""
    for name in sorted(_names(templates), key=lambda name: -len(os.environ[name])):
        if len(os.environ[name]) >= MIN_SECRET_LENGTH:
            text = text.replace(os.environ[name], f"${{{name}}}")
    return text


def _names(templates: Mapping[str, str]) -> list[str]:
    return sorted({name for text in templates.values() for name in REFERENCE.findall(text)})
