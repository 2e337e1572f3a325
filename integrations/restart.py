"""How a service is restarted, as the operator's file says it. Nothing here can run anything."""

import json
import shlex
from typing import Any, Self
from urllib.parse import urlsplit

from pydantic import ConfigDict, Field, JsonValue, field_validator, model_validator

from integrations.config import Config
from integrations.excerpts import with_details
from integrations.http import HeaderName, Method, Url
from integrations.kubernetes.config import Workload
from integrations.process import CommandConfig, VariableName, Word

TIMEOUT_S = 60.0
ROLLOUT_TIMEOUT_S = 300.0
MAX_WAIT_S = 3600


class HttpCall(Config):
    model_config = ConfigDict(serialize_by_alias=True, allow_inf_nan=False)

    url: Url
    method: Method = "POST"
    headers: dict[HeaderName, Word] = {}
    body: JsonValue = Field(default=None, alias="json")  # Pydantic has taken the name `json`

    @model_validator(mode="before")
    @classmethod
    def _bare_url(cls, data: Any) -> Any:
        return {"url": data} if isinstance(data, str) else data

    @field_validator("url")
    @classmethod
    def _no_secret(cls, url: str) -> str:
        if "@" in urlsplit(url).netloc or "${" in url:
            raise ValueError(
                "the URL is stored, shown and sent as written, so put a secret in `headers`, "
                'such as {Authorization: "Bearer ${TOKEN}"}'
            )
        return url

    @property
    def content(self) -> str | None:
        """The body as shown and sent. Sorted, because a database may reorder keys."""
        return None if self.body is None else json.dumps(self.body, sort_keys=True, ensure_ascii=False)


class Restart(CommandConfig):
    """`${NAME}` in `env` and header values is filled in by the worker, so that no secret is stored."""

    env: dict[VariableName, Word] = {}
    http: HttpCall | None = None
    kubernetes: Workload | None = None
    # Set by `_timeout_by_kind`. A value equal to the default is not stored, so the default is no valid value.
    timeout_s: float = Field(default=0, gt=0, le=MAX_WAIT_S)
    healthy_within_s: float = Field(default=30, ge=0, le=MAX_WAIT_S)

    @model_validator(mode="before")
    @classmethod
    def _timeout_by_kind(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            raise ValueError("give `command`, `http` or `kubernetes`, such as {command: [./restart.sh]}")
        return {"timeout_s": ROLLOUT_TIMEOUT_S if data.get("kubernetes") else TIMEOUT_S, **data}

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if sum(way is not None for way in (self.command, self.http, self.kubernetes)) != 1:
            raise ValueError("give exactly one of `command`, `http` and `kubernetes`")
        if self.env and not self.command:
            raise ValueError("`env` only goes with `command`")
        return self

    def describe(self) -> str:
        if self.command:
            action = shlex.join(self.command)
            details = {"Folder": self.cwd, "Variables": ", ".join(sorted(self.env))}
        elif self.http:
            action = f"{self.http.method} {self.http.url}"
            details = {"Headers": ", ".join(sorted(self.http.headers)), "Body": self.http.content}
        else:
            assert self.kubernetes
            action = f"Rollout restart of {self.kubernetes}"
            details = {"Context": self.kubernetes.context, "Kubeconfig": self.kubernetes.kubeconfig}
        return with_details(action, details)
