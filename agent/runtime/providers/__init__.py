"""ADK's model for each API, with what that API asks of a request and ADK does not do.

Each module has `connect(name, options)`. Its client tries once, and gives up after `options["timeout"]`
seconds in which no byte came: so reasoning and keep-alive events, which ADK may not pass on, are not silence.
"""

import os
from functools import cache
from importlib import import_module

from django.conf import settings
from google.adk.models.base_llm import BaseLlm

from agent.model_choice import ModelChoice

NO_KEY = "none"  # the clients insist on a key, and a local server needs none


@cache
def _model(pid: int, api: str, name: str, key: str, url: str | None, timeout_s: float) -> BaseLlm:
    module = import_module(f"{__name__}.{api}")  # each client library takes a second or so to import
    options = {"api_key": key, "base_url": url, "max_retries": 0, "timeout": timeout_s}
    model: BaseLlm = module.connect(name, options)
    return model


def model_for(choice: ModelChoice) -> BaseLlm:
    """One for the whole process, to be used on its one loop."""
    url, timeout_s = settings.AGENT_MODEL_URL or None, settings.AGENT_MODEL_TIMEOUT_S
    return _model(os.getpid(), choice.api, choice.name, choice.key or NO_KEY, url, timeout_s)
