"""The baseline for a turn: ADK with three tools that return at once, a session in memory, and no streaming."""

import time

from google.adk.agents import LlmAgent
from google.adk.integrations.openai import OpenAILlm
from google.adk.runners import InMemoryRunner
from google.genai import types
from openai import AsyncOpenAI, DefaultAsyncHttpxClient

from benchmarks.scripted_model import ANSWER


def get_service_status(name: str) -> dict[str, str]:
    """A service's status."""
    return {"service": name, "status": "operational"}


def list_incidents(service: str) -> dict[str, list[str]]:
    """A service's incidents."""
    return {"incidents": []}


def search_service_logs(service: str) -> dict[str, list[str]]:
    """A service's newest log lines."""
    return {"lines": ["served order 1"]}


class BareAdk:
    def __init__(self, model_url: str) -> None:
        direct = DefaultAsyncHttpxClient(trust_env=False)
        client = AsyncOpenAI(base_url=model_url, api_key="none", http_client=direct)
        agent = LlmAgent(
            name="bare",
            model=OpenAILlm(model="scripted", client=client),
            instruction="Investigate.",
            tools=[get_service_status, list_incidents, search_service_logs],
        )
        self.runner = InMemoryRunner(agent, app_name="bare")

    async def turn(self, text: str) -> float:
        session = await self.runner.session_service.create_session(app_name="bare", user_id="erin")
        message = types.Content(role="user", parts=[types.Part(text=text)])
        started = time.perf_counter()
        events = [
            one
            async for one in self.runner.run_async(user_id="erin", session_id=session.id, new_message=message)
        ]
        took = time.perf_counter() - started
        if ANSWER not in events[-1].model_dump_json():
            raise RuntimeError(f"The bare turn went wrong: {events[-1]}")
        return took
