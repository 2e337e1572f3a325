"""What a tool says about itself. Whatever it leaves unsaid takes the cautious value."""

from typing import Literal

from pydantic import Field, field_validator

from accounts.models import Role
from approvals.operations.base import CauseKind
from integrations.config import Config


class RateLimit(Config):
    """Calls in any one minute."""

    per_user: int | None = Field(None, ge=1)
    per_team: int | None = Field(None, ge=1)


class Manifest(Config):
    version: str = Field("1", coerce_numbers_to_str=True)
    owner: str = ""
    side_effect: Literal["read", "annotate", "write"] = "write"
    risk: Literal["low", "medium", "high"] = "medium"
    timeout_s: float | None = Field(None, gt=0, le=3600)  # None: AGENT_TOOL_TIMEOUT_S
    egress: Literal["none", "internal", "external"] = "none"  # where its arguments can travel
    data_access: Literal["public", "private"] = "private"  # what its results can hold
    untrusted: bool = True  # whether strangers can write into its results
    rate_limit: RateLimit = RateLimit()
    max_result_bytes: int = Field(32_000, ge=500, le=1_000_000)
    roles: list[Role] = Field([Role.ENGINEER], min_length=1)  # any one of them will do
    teams: list[str] = []  # empty: any team, or none
    services: tuple[str, ...] = ()  # that it acts on, whatever its arguments say
    remedy_for: tuple[CauseKind, ...] = ()

    @field_validator("services")
    @classmethod
    def _as_stored(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name.strip().lower() for name in names))
