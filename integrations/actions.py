"""How a service is restarted, rolled back and scaled, as the operator's file says it. Nothing here can run anything."""

import json
import re
import shlex
from typing import Any, ClassVar, Self
from urllib.parse import quote, urlsplit

from pydantic import ConfigDict, Field, JsonValue, field_validator, model_validator

from integrations.config import Config
from integrations.excerpts import with_details
from integrations.http import HeaderName, Method, Url
from integrations.kubernetes.config import Workload
from integrations.process import CommandConfig, VariableName, Word

TIMEOUT_S = 60.0
ROLLOUT_TIMEOUT_S = 300.0
MAX_WAIT_S = 3600
MAX_REPLICAS = 100_000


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


class Action(CommandConfig):
    """`${NAME}` in `env` and header values is filled in by the worker, so that no secret is stored."""

    noun: ClassVar[str]
    participle: ClassVar[str]
    on_kubernetes: ClassVar[str]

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
            raise ValueError("give `command`, `http` or `kubernetes`, such as {command: [./run.sh]}")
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
            action = f"{self.on_kubernetes} of {self.kubernetes}"
            details = {"Context": self.kubernetes.context, "Kubeconfig": self.kubernetes.kubeconfig}
        return with_details(action, details)


class Restart(Action):
    noun, participle, on_kubernetes = "restart", "restarted", "Rollout restart"


class ActionWithValue(Action):
    """Its command or request is given one value, wherever it has `{name}`."""

    name: ClassVar[str]

    @model_validator(mode="after")
    def _takes_its_value(self) -> Self:
        mark = f"{{{self.name}}}"
        if mark in (urlsplit(self.http.url).netloc if self.http else self.command[0] if self.command else ""):
            raise ValueError(f"{mark} cannot name the program or the host")
        if not self.kubernetes and self.filled("1") == self.filled("2"):
            where = "`command` or `env`" if self.command else "`url` or `json`"
            raise ValueError(f'write "{mark}", in quotes, where it belongs in {where}')
        return self

    def filled(self, value: str | int) -> Self:
        """A request that has no place for the value, and no body, sends it as its body."""
        mark = f"{{{self.name}}}"

        def fill(text: str, given: str = str(value)) -> str:
            return re.sub(rf"(?<!\$){re.escape(mark)}", lambda _: given, text)

        def fill_json(part: JsonValue) -> JsonValue:
            if isinstance(part, dict):
                return {key: fill_json(item) for key, item in part.items()}
            if isinstance(part, list):
                return [fill_json(item) for item in part]
            return value if part == mark else fill(part) if isinstance(part, str) else part

        if call := self.http:
            url = fill(call.url, quote(str(value), safe=""))
            body = {self.name: value} if call.body is None and url == call.url else fill_json(call.body)
            return self.model_copy(update={"http": call.model_copy(update={"url": url, "body": body})})
        command = self.command and tuple(map(fill, self.command))
        return self.model_copy(update={"command": command, "env": {k: fill(v) for k, v in self.env.items()}})


class Rollback(ActionWithValue):
    name, noun, participle, on_kubernetes = "version", "rollback", "rolled back", "Rollout undo"


class Scale(ActionWithValue):
    name, noun, participle, on_kubernetes = "replicas", "scaling", "scaled", "Scaling"

    min: int = Field(1, ge=0, le=MAX_REPLICAS)
    max: int = Field(ge=1, le=MAX_REPLICAS)

    @model_validator(mode="after")
    def _can_scale(self) -> Self:
        if self.min > self.max:
            raise ValueError("`min` is above `max`")
        if self.kubernetes and self.kubernetes.kind == "DaemonSet":
            raise ValueError("a DaemonSet has one pod on each node, and cannot be scaled")
        return self
