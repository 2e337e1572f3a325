"""The model that ADK sees: the language model while it works, and the built-in investigator otherwise."""

import logging
import uuid
from collections.abc import AsyncGenerator
from functools import partial

from django.conf import settings
from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.genai import types
from pydantic import ConfigDict, Field

from agent.checking.citations import cited
from agent.governor import limits
from agent.governor.admission import UNREADABLE
from agent.investigator import evidence
from agent.investigator.model import Investigator, response_of
from agent.investigator.script import Step
from agent.model_choice import BUILT_IN, ModelChoice
from agent.runtime import compaction, language_model, transcript
from agent.runtime.boundary import Boundary
from agent.runtime.draft import Draft
from agent.runtime.language_model import ModelFailure, parts_of
from agent.runtime.loop import in_database
from agent.runtime.pretence import MADE_UP, is_looping, pretence_in
from agent.runtime.sessions import ConversationSessions
from agent.runtime.store import TurnStore
from agent.tools import registry
from core.errors import Refusal
from core.text import shorten, storable
from core.web.bodies import too_deep
from integrations.excerpts import one_line
from masking import mask_secrets
from masking.untrusted import unfence

logger = logging.getLogger(__name__)

LOOKED_AT = 500
CUT_SHORT = "\n\n*(The model reached its length limit here.)*"


def _stopped(did: str, text: str) -> ModelFailure:
    """What it wrote goes to the operator's log only, since a reader of the chat might believe it."""
    logger.warning("The model %s: %s", did, one_line(mask_secrets(text), LOOKED_AT))
    return ModelFailure(f"{did} and was stopped")


def _show(draft: Draft, text: str) -> None:
    """Only the end is searched for a pretence, since this runs for each piece that arrives."""
    if did := pretence_in(text[-LOOKED_AT:], registry.tools, is_whole=False):
        raise _stopped(did, text)
    if is_looping(text):
        raise _stopped("repeated itself", text)
    draft.grow(text)


class FallbackModel(BaseLlm):
    model_config = ConfigDict(arbitrary_types_allowed=True)

    model: str = "seconder"
    store: TurnStore
    sessions: ConversationSessions
    boundary: Boundary
    deadline: float  # for the language model, by `time.monotonic`
    investigator: BaseLlm | None = None  # made when it is first needed
    choice: ModelChoice | None  # None from the start, or once the language model has failed in this turn
    invented: dict[str, tuple[str, ...]] = Field(default_factory=dict)  # by call id
    room: int | None = None  # in a request, for the conversation
    made_final_call: bool = False
    is_opening: bool = False  # nothing has yet been done about the turn's message

    @property
    def speaker(self) -> str:
        return str(self.choice or BUILT_IN)

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        if reads := await self._evidence_first(llm_request):
            yield reads
            return
        self._count_call()
        response = await self._from_language_model(llm_request)
        if response is None:
            self.investigator = self.investigator or await in_database(Investigator.for_turn, self.store.turn)
            [response] = [one async for one in self.investigator.generate_content_async(llm_request)]
            response.content = types.Content(
                role="model", parts=[self._clean(part) for part in parts_of(response)]
            )
        response.custom_metadata = {
            "model": self.speaker,
            **(response.custom_metadata or {}),
        }  # for its Answer
        yield response

    async def _evidence_first(self, request: LlmRequest) -> LlmResponse | None:
        is_opening, self.is_opening = self.is_opening, False
        if not (is_opening and self.choice and evidence.may_investigate(self.store.turn)):
            return None
        wanted = await in_database(evidence.first_reads, self.store.turn)
        if not (reads := [each for each in wanted if each.tool in request.tools_dict]):
            return None
        parts = [self._clean(part) for part in parts_of(response_of(Step(reads)))]
        return LlmResponse(
            content=types.Content(role="model", parts=parts), custom_metadata={"model": self.speaker}
        )

    def _count_call(self) -> None:
        turn = self.store.turn
        if turn.model_calls >= settings.AGENT_MAX_MODEL_CALLS:
            limit = (
                f"This turn made its {settings.AGENT_MAX_MODEL_CALLS} model calls (AGENT_MAX_MODEL_CALLS)."
            )
            raise Refusal("budget_exceeded", limit)
        # Past its budget a model is refused every tool, and gets one more call in which to answer.
        if limit := limits.overspent(turn):
            if self.made_final_call:
                raise Refusal("budget_exceeded", limit)
            self.made_final_call = True
        turn.model_calls += 1

    async def _from_language_model(self, request: LlmRequest) -> LlmResponse | None:
        if self.choice is None:
            return None
        known = self.boundary.pseudonyms.known
        count = len(known)
        if self.room is None:
            self.room = compaction.room_in(request)
        whole = transcript.contents_for(self.speaker, self.sessions.events)
        contents = compaction.fit(whole, self.room)
        if contents is not whole and not self.store.turn.compacted:
            await in_database(self.store.show, compacted=True)
        outward = request.model_copy(update={"contents": self.boundary.outward(contents)})
        try:
            with Draft(self.store, known) as draft:
                response = await language_model.ask(
                    self.choice, outward, partial(_show, draft), self.deadline
                )
            self._check_whole(parts_of(response))
        except ModelFailure as failure:
            notice = f"{self.choice} {failure}, so the built-in investigator took over."
            self.choice = None
            await in_database(self.store.show, notice=notice, draft="")
            return None
        parts = [self._clean(part, revealing=True) for part in parts_of(response)]
        if response.finish_reason == types.FinishReason.MAX_TOKENS:
            parts.append(types.Part(text=CUT_SHORT))
        if len(known) != count:
            await in_database(self.store.keep_pseudonyms, known)
        return LlmResponse(
            content=types.Content(role="model", parts=parts), usage_metadata=response.usage_metadata
        )

    def _check_whole(self, parts: list[types.Part]) -> None:
        text = "".join(part.text or "" for part in parts if not part.thought)
        if did := pretence_in(text, registry.tools, is_whole=True):
            raise _stopped(did, text)
        has_called = any(part.function_call for part in parts) or any(
            event.get_function_calls() for event in self.sessions.events
        )
        if cited(text) and not has_called:
            raise _stopped(MADE_UP, text)

    def _clean(self, part: types.Part, *, revealing: bool = False) -> types.Part:
        """Fit to store: true values for pseudonyms, no secret, and a call id that no earlier call has had."""
        if call := part.function_call:
            call.id = f"call_{uuid.uuid4().hex[:24]}"
            call.name = shorten(storable(call.name or "(unnamed)"), 100)
            call.args = (
                {UNREADABLE: "too deep"} if too_deep(call.args) else mask_secrets(storable(call.args or {}))
            )
            if revealing:
                self.invented[call.id] = tuple(self.boundary.pseudonyms.unknown(call.args))
        elif part.text and not part.thought:
            part.text = mask_secrets(storable(unfence(part.text) if revealing else part.text))
        return self.boundary.inward(part) if revealing else part
