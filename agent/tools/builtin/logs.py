from typing import Annotated, Literal

from pydantic import BaseModel, Field

from agent.tools.arguments import AnyCase, Moment, Name, Words
from agent.tools.builtin import read
from agent.tools.tool import Context, ToolError
from incidents import queries
from incidents.models import Service
from incidents.records import Time
from integrations import logs

Level = Annotated[Literal["debug", "info", "warning", "error", "critical"] | None, AnyCase]


class LogLines(BaseModel):
    service: str
    lines: list[str]
    truncated: bool
    searched: str
    left_out: list[str]


class LogPattern(BaseModel, from_attributes=True):
    pattern: str
    count: int
    level: str | None
    new: bool | None
    first: Time | None
    last: Time | None
    example: str


class LogSummary(BaseModel):
    service: str
    patterns: list[LogPattern]
    new_since: Time | None
    truncated: bool
    searched: str
    left_out: list[str]


def _source(service: Service) -> logs.LogSource:
    if service.settings.logs is None:
        cure = "Add `logs:` to its entry in the services file."
        raise ToolError(f"{service} has no log source. {cure}", code="not_configured")
    return service.settings.logs


@read
def search_service_logs(
    ctx: Context,
    service: Name,
    query: Annotated[Words | None, Field(description="Literal text, any case")] = None,
    limit: Annotated[int, Field(ge=1, le=100)] = 20,
    since: Moment = None,
    until: Moment = None,
    level: Level = None,
) -> LogLines:
    """Search a service's logs, newest first. `level` means that or worse."""
    found = queries.service(ctx.viewer, service, neighbours=False)
    result = logs.search(
        _source(found), query=query or "", limit=limit, since=since, until=until, level=level
    )
    return LogLines(
        service=found.name,
        lines=[entry.text for entry in result.entries],
        truncated=result.truncated,
        searched=result.searched,
        left_out=result.left_out,
    )


@read
def summarize_service_logs(
    ctx: Context, service: Name, since: Moment = None, until: Moment = None
) -> LogSummary:
    """Group a service's log lines into patterns, marking those that are new."""
    found = queries.service(ctx.viewer, service, neighbours=False)
    new_since = since or queries.trouble_began(found)
    summary = logs.summarize(_source(found), since=since, until=until, new_since=new_since)
    return LogSummary(
        service=found.name,
        patterns=[LogPattern.model_validate(pattern) for pattern in summary.patterns],
        new_since=new_since,
        truncated=summary.truncated,
        searched=summary.searched,
        left_out=summary.left_out,
    )
