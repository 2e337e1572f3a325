"""What one investigation sends to the model, when the service's log is 1 GB and when it is 1 MB."""

import asyncio
from collections.abc import Iterator
from datetime import UTC, datetime

from benchmarks import invented_log
from benchmarks.chatting import new_chat
from benchmarks.figures import Figure
from benchmarks.running import EMBEDDED, SERVICES, Running, running
from benchmarks.scripted_model import Call, script

SERVICE = SERVICES[0]
# As a row, so that no automatic investigation starts.
_OPEN = f"""
from incidents.models import Incident, Service
Incident.objects.create(number=1, title="Orders fail", severity="SEV2", service=Service.objects.get(name="{SERVICE}"))
"""
_TOKENS = """
from agent.models import Turn
print(*Turn.objects.values_list("input_tokens", flat=True))
"""


def _steps(incident: str) -> list[list[Call]]:
    began = (datetime.now(UTC) - invented_log.OUTAGE).isoformat()
    return [
        [("get_incident", {"incident_id": incident}), ("get_service_status", {"name": SERVICE})],
        [("rank_causes", {"incident_id": incident})],
        [("summarize_service_logs", {"service": SERVICE, "since": began})],
        [("search_service_logs", {"service": SERVICE, "level": "error", "limit": 100})],
        [("search_service_logs", {"service": SERVICE, "query": "deadlock"})],
    ]


async def _investigate(site: Running, sizes: list[int]) -> None:
    for size, cookie in zip(sizes, site.sessions(len(sizes)), strict=True):
        invented_log.write(site.folder / "service.log", size)
        async with new_chat(site, cookie) as chat:
            await chat.send(script(*_steps("INC-001")))
            await chat.last_event()


def measure() -> Iterator[Figure]:
    with running(EMBEDDED) as site:
        site.shell(_OPEN)
        asyncio.run(_investigate(site, [invented_log.MB, invented_log.GB]))
        # The scripted model counts a token for every four characters of a request.
        less, more = (int(tokens) * 4 / 1000 for tokens in site.shell(_TOKENS).split())
    yield Figure("Model input for an investigation of 1 GB of logs", more, "KB", less, "1 MB", 1.2)
