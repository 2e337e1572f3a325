"""Names a workload. Imports no client, so that loading a services file stays quick."""

from typing import Any, Literal, get_args

from pydantic import Field, field_validator

from integrations.config import AnchoredPath, Config

Kind = Literal["Deployment", "StatefulSet", "DaemonSet"]

# Kubernetes' own rule for names, which also keeps them from changing the path of a request.
NAME = r"^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$"


class Workload(Config):
    kind: Kind = "Deployment"
    name: str = Field(pattern=NAME, max_length=253)
    # Never taken from the kubeconfig, which could change between the signature and the restart.
    namespace: str = Field(default="default", pattern=NAME, max_length=63)
    kubeconfig: AnchoredPath | None = None
    context: str | None = None

    @field_validator("kind", mode="before")
    @classmethod
    def _any_case(cls, value: Any) -> Any:
        return next((kind for kind in get_args(Kind) if kind.lower() == str(value).lower()), value)

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}"
