"""Reading a service's logs, from files or from Loki."""

from integrations.logs.reading import check, search
from integrations.logs.source import LogSource
from integrations.logs.summary import summarize

__all__ = ["LogSource", "check", "search", "summarize"]
