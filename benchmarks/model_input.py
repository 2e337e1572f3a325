"""What one investigation sends to the model, when the service's log is 1 GB and when it is 1 MB."""

import asyncio
from collections.abc import Iterator
from datetime import UTC, datetime

from benchmarks import invented_log
from benchmarks.chatting import api, new_chat
from benchmarks.figures import Figure
from benchmarks.running import EMBEDDED, SERVICES, Running, running
from benchmarks.scripted_model import Call, script

SERVICE = SERVICES[0]
_TOKENS = """
from agent.models import Turn
print(*Turn.objects.filter(author__username="erin").values_list("input_tokens", flat=True))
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
    async with api(site, "erin") as erin:
        about = {"title": "Orders fail", "severity": "SEV2", "service": SERVICE}
        incident = (await erin.post("/api/v1/incidents/", json=about)).raise_for_status().json()["id"]
    for size, cookie in zip(sizes, site.sessions(len(sizes)), strict=True):
        invented_log.write(site.folder / "service.log", size)
        async with new_chat(site, cookie) as chat:
            await chat.send(script(*_steps(incident)))
            await chat.last_event()


def measure() -> Iterator[Figure]:
    with running(EMBEDDED) as site:
        asyncio.run(_investigate(site, [invented_log.MB, invented_log.GB]))
        # The scripted model counts a token for every four characters of a request.
        less, more = (int(tokens) * 4 / 1000 for tokens in site.shell(_TOKENS).split())
    yield Figure("Model input for an investigation of 1 GB of logs", more, "KB", less, "1 MB", 1.2)
