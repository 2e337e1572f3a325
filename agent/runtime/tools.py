"""Hands each of the model's calls to the governor, and pauses the turn when one becomes a proposal."""

import re
from typing import Any

from google.adk.tools.base_tool import BaseTool
from google.adk.tools.tool_context import ToolContext
from google.genai import types

from accounts.models import User
from agent.chat import queries
from agent.governor import calls, controls, sequence
from agent.governor.request import Caller
from agent.models import ToolCall, Turn
from agent.runtime.boundary import INJECTION_WARNING
from agent.runtime.fallback_model import FallbackModel
from agent.runtime.loop import in_database
from agent.runtime.schemas import brief, portable
from agent.tools.tool import BUILT_IN, Tool
from core import pubsub
from masking.values import keep_all

_IN_THE_PROMPT = re.compile(r" Read its? (status )?first\.| A second person must sign\.")


def _for_the_model(value: Any) -> Any:
    """Without `_points`, which draw a chart for people and would only cost a model tokens."""
    if isinstance(value, dict):
        return {key: _for_the_model(item) for key, item in value.items() if key != "_points"}
    return [_for_the_model(item) for item in value] if isinstance(value, list) else value


class Gateway:
    def __init__(self, turn: Turn, llm: FallbackModel) -> None:
        self.turn = turn
        self.llm = llm

    def tools(self) -> list[Any]:
        author = self.turn.author
        tools = controls.usable(author, self.turn.viewer) if self.llm.choice else controls.offered(author)
        offered: dict[str, BaseTool] = {one.name: _Declared(one) for one in tools}
        # ADK resumes only a tool that it has been given, even one that has since been switched off or removed.
        if call := self.turn.resumes:
            offered.setdefault(call.tool, BaseTool(name=call.tool, description=""))
        return list(offered.values())

    def _submit(self, name: str, arguments: Any, context: ToolContext) -> ToolCall:
        call_id = context.function_call_id or ""
        user = User.objects.get(pk=self.turn.author_id)  # afresh, so that a right taken away is gone at once
        caller = Caller(
            user=user,
            entry_point="agent",
            turn=self.turn,
            call_id=call_id,
            invocation=context.invocation_id,
            model=self.llm.speaker,
            invented=self.llm.invented.get(call_id, ()),
        )
        return sequence.submit(caller, name, arguments)

    def _begin(self, name: str, arguments: Any, context: ToolContext) -> tuple[ToolCall, int]:
        """The call, and the number that it is cited by. A resumed one is only reported: it ran elsewhere, once."""
        call = (context.tool_confirmation and self.turn.resumes) or self._submit(name, arguments, context)
        return call, queries.call_numbers(self.turn.conversation_id)[call.pk]

    async def answer(self, tool: BaseTool, args: dict[str, Any], tool_context: ToolContext) -> dict[str, Any]:
        """ADK's before-tool callback. It answers every call, those to unknown tools too."""
        with pubsub.subscribe_async(calls.ENDINGS, tool_context.function_call_id) as wait:
            call, number = await in_database(self._begin, tool.name, args, tool_context)
            while call.status == ToolCall.Status.RUNNING:
                await wait(calls.POLL_EVERY_S)
                await in_database(calls.has_ended, call)
        if call.status == ToolCall.Status.WAITING:
            tool_context.request_confirmation(hint=f"Proposal #{call.proposal_id} waits for a signature.")
            tool_context.actions.skip_summarization = True  # or ADK would call the model again
        result = keep_all([("call", number), *_for_the_model(call.result or {}).items()])
        return result | {"warning": INJECTION_WARNING} if call.warnings else result


def declaration(tool: Tool) -> types.FunctionDeclaration:
    description, schema = tool.description, tool.schema
    if tool.source == BUILT_IN:
        description, schema = _IN_THE_PROMPT.sub("", description), brief(schema)
    return types.FunctionDeclaration(
        name=tool.name, description=description, parameters_json_schema=portable(schema)
    )


class _Declared(BaseTool):
    """Only describes a tool. `Gateway.answer` has answered before ADK would run it."""

    def __init__(self, tool: Tool) -> None:
        super().__init__(name=tool.name, description=tool.description)
        self.declaration = declaration(tool)

    def _get_declaration(self) -> types.FunctionDeclaration:
        return self.declaration
