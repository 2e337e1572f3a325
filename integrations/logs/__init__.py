"""Reading a service's logs, from files or from Loki."""

from integrations.logs.levels import LEVELS
from integrations.logs.reading import Entry, SearchResult, check, search
from integrations.logs.source import LogSource
from integrations.logs.summary import Summary, summarize
from integrations.logs.tally import Pattern

__all__ = [
    "LEVELS",
    "Entry",
    "LogSource",
    "Pattern",
    "SearchResult",
    "Summary",
    "check",
    "search",
    "summarize",
]
