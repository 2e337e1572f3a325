"""The `logs:` section of a service."""

import re
from typing import Literal, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import field_validator, model_validator

from integrations.config import AnchoredPath, Config


class LogSource(Config):
    files: list[AnchoredPath] = []
    loki: str | None = None
    timezone: str | None = None  # of stamps that name none; this machine's by default
    date_order: Literal["dmy", "mdy", "ymd"] | None = None  # of dates such as 03/12/2026

    @field_validator("files", mode="before")
    @classmethod
    def _one_or_many(cls, value: object) -> object:
        return [value] if isinstance(value, str) else value

    @field_validator("loki")
    @classmethod
    def _is_selector(cls, value: str | None) -> str | None:
        if value is not None and not re.match(r"\s*\{\s*[^\s}].*\}", value, re.DOTALL):
            raise ValueError('must start with a stream selector, such as {app="inventory"}')
        return value

    @field_validator("timezone")
    @classmethod
    def _is_zone(cls, value: str | None) -> str | None:
        if value is not None:
            try:
                ZoneInfo(value)
            except (ZoneInfoNotFoundError, ValueError, OSError):
                raise ValueError("must be a time zone's name, such as Europe/Paris or UTC") from None
        return value

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if bool(self.files) == bool(self.loki):
            raise ValueError("give exactly one of `files` and `loki`")
        return self

    @property
    def zone(self) -> ZoneInfo | None:
        return ZoneInfo(self.timezone) if self.timezone else None
