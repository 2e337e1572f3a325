from typing import Annotated

from pydantic import BaseModel, Field

from agent.tools.arguments import Name, Words
from agent.tools.builtin import read
from incidents.runbooks import queries


class OneRunbook(BaseModel):
    runbook: queries.RunbookRecord


class RunbookMatches(BaseModel):
    runbooks: list[queries.Match]


@read
def get_runbook(slug: Name, section: Words | None = None) -> OneRunbook:
    """Read a runbook, or one section of a long one."""
    return OneRunbook(runbook=queries.read(slug, section or None))


@read
def search_runbooks(
    query: Annotated[str, Field(min_length=1, max_length=5000)], limit: Annotated[int, Field(ge=1, le=10)] = 3
) -> RunbookMatches:
    """Find runbooks by symptoms or an alert's text."""
    return RunbookMatches(runbooks=queries.search(query, limit))
