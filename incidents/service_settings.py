"""The sections of a service's entry in the services file that say how to reach it and who may sign for it."""

from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from integrations.actions import Restart, Rollback, Scale
from integrations.config import Config
from integrations.datastores import Postgres, Redis
from integrations.health import HealthCheck
from integrations.kubernetes.config import Workload
from integrations.logs import LogSource
from integrations.prometheus import MAX_QUERY_LENGTH

TeamName = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]
QueryName = Annotated[str, Field(min_length=1, max_length=100)]
PromQL = Annotated[str, Field(min_length=1, max_length=MAX_QUERY_LENGTH)]
Address = Annotated[
    str, StringConstraints(strip_whitespace=True, to_lower=True, max_length=260, pattern=r"^[\w.:\[\]-]+$")
]


class NamedQuery(Config):
    query: PromQL
    kind: Literal["latency", "errors", "success", "traffic", "saturation"]


class ApprovalRules(Config):
    quorum: int = Field(1, ge=1, le=10)
    self_approval: bool = False
    teams: list[TeamName] = []  # whose members may decide; with none, every approver may
    cooldown_s: float = Field(60.0, ge=0, le=86_400)
    break_glass: bool = False
    resolve: Literal["alone", "signed"] = "alone"  # whether an incident that is over needs a second person


class ServiceSettings(Config):
    logs: LogSource | None = None
    health: HealthCheck | None = None
    restart: Restart | None = None
    rollback: Rollback | None = None
    scale: Scale | None = None
    approval: ApprovalRules = ApprovalRules()
    metrics: dict[QueryName, PromQL | NamedQuery] = {}
    kubernetes: Workload | None = None
    postgres: Postgres | None = None
    redis: Redis | None = None
    # Each is `host:port` or `host`, as callers name it.
    addresses: Annotated[list[Address], Field(max_length=100)] = []

    @model_validator(mode="after")
    def _one_datastore(self) -> Self:
        if self.postgres and self.redis:
            raise ValueError("give `postgres` or `redis`, not both: each datastore is a service of its own")
        return self

    @property
    def datastore(self) -> Postgres | Redis | None:
        return self.postgres or self.redis

    @property
    def queries(self) -> dict[str, str]:
        """The PromQL of each metric."""
        return {name: each if isinstance(each, str) else each.query for name, each in self.metrics.items()}

    @property
    def workload(self) -> Workload | None:
        """The one to read pods from. A service that is acted on through Kubernetes need not name it twice."""
        named = (action.kubernetes for action in (self.restart, self.rollback, self.scale) if action)
        return self.kubernetes or next(filter(None, named), None)
