"""The sections of a service's entry in the services file that say how to reach it and who may sign for it."""

from pydantic import Field

from integrations.config import Config
from integrations.health import HealthCheck
from integrations.logs import LogSource
from integrations.restart import Restart


class ApprovalRules(Config):
    quorum: int = Field(1, ge=1, le=10)
    self_approval: bool = False


class ServiceSettings(Config):
    logs: LogSource | None = None
    health: HealthCheck | None = None
    restart: Restart | None = None
    approval: ApprovalRules = ApprovalRules()
