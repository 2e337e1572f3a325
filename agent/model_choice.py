"""Which language model the operator chose."""

import os
import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

BUILT_IN = "the built-in investigator"
KEY_VARIABLES = {
    "openai": ["OPENAI_API_KEY"],
    "anthropic": ["ANTHROPIC_API_KEY"],
    "gemini": ["GEMINI_API_KEY", "GOOGLE_API_KEY"],
}
_OPENAI_HOSTS = (".api.openai.com", ".openai.azure.com")
_NO_TOOLS_IN_CHAT = re.compile(r"gpt-(5\.[6-9]|[6-9])")  # whoever serves them


@dataclass(frozen=True)
class ModelChoice:
    provider: str
    name: str

    def __str__(self) -> str:
        return f"{self.provider}:{self.name}"

    @property
    def key(self) -> str:
        return next(filter(None, map(os.environ.get, KEY_VARIABLES[self.provider])), "").strip()

    @property
    def api(self) -> str:
        """A module of `agent.runtime.providers`."""
        if self.provider != "openai":
            return self.provider
        if settings.AGENT_MODEL_API != "auto":
            return str(settings.AGENT_MODEL_API)
        url = settings.AGENT_MODEL_URL or os.environ.get("OPENAI_BASE_URL")  # which its client reads too
        is_openai = not url or f".{urlsplit(url).hostname}".endswith(_OPENAI_HOSTS)
        return "responses" if is_openai or _NO_TOOLS_IN_CHAT.match(self.name) else "chat"


def configured() -> ModelChoice | None:
    """None means the built-in investigator."""
    if settings.AGENT_MODEL == "builtin":
        return None
    provider, _, name = settings.AGENT_MODEL.partition(":")
    if provider not in KEY_VARIABLES or not name:
        choices = ", ".join(f"{provider}:NAME" for provider in KEY_VARIABLES)
        raise ImproperlyConfigured(f"AGENT_MODEL must be builtin, {choices}; not {settings.AGENT_MODEL!r}.")
    return ModelChoice(provider, name)
