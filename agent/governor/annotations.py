"""What sets an annotation, such as a note, apart from a read: it is audited, and happens once for each call."""

from typing import Any

from agent.governor.calls import MAY_HAVE_RUN
from agent.models import ToolCall
from agent.tools import registry
from approvals.operations.tool import concerned
from approvals.rationales import for_the_record
from audit import recording
from masking import map_text


def already_made(call: ToolCall) -> ToolCall | None:
    """The same annotation, earlier in the turn: after a crash or a stop, the model is asked again, and repeats it."""
    tool = registry.tools.get(call.tool)
    if call.turn is None or call.parent or tool is None or tool.manifest.side_effect != "annotate":
        return None
    for earlier in call.turn.calls.filter(tool=call.tool, side_effect="annotate", user=call.user):
        if earlier.arguments == call.arguments and (not earlier.code or MAY_HAVE_RUN in earlier.error):
            return earlier
    return None


def record(event: str, call: ToolCall, **data: Any) -> None:
    about = concerned(call.user, call.arguments)
    recording.record(
        event,
        actor=call.user.username,
        target=call.tool,
        service=about.service.name if about.service else "",
        incident=about.incidents[0].id if about.incidents else "",
        arguments=map_text(call.arguments, for_the_record),
        call=call.pk,
        conversation=str(call.turn.conversation_id) if call.turn else "",
        **data,
    )
