"""Which language model the operator chose."""

import os
from dataclasses import dataclass

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

BUILT_IN = "the built-in investigator"
KEY_VARIABLES = {
    "openai": ["OPENAI_API_KEY"],
    "anthropic": ["ANTHROPIC_API_KEY"],
    "gemini": ["GEMINI_API_KEY", "GOOGLE_API_KEY"],
}


@dataclass(frozen=True)
class ModelChoice:
    provider: str
    name: str

    def __str__(self) -> str:
        return f"{self.provider}:{self.name}"

    @property
    def key(self) -> str:
        return next(filter(None, map(os.environ.get, KEY_VARIABLES[self.provider])), "").strip()


def configured() -> ModelChoice | None:
    """None means the built-in investigator."""
    if settings.AGENT_MODEL == "builtin":
        return None
    provider, _, name = settings.AGENT_MODEL.partition(":")
    if provider not in KEY_VARIABLES or not name:
        choices = ", ".join(f"{provider}:NAME" for provider in KEY_VARIABLES)
        raise ImproperlyConfigured(f"AGENT_MODEL must be builtin, {choices}; not {settings.AGENT_MODEL!r}.")
    return ModelChoice(provider, name)
