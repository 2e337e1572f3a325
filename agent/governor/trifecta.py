"""Step 4: untrusted text, private data and a tool that sends data outside must not meet in one conversation."""

from django.db.models import Count, Q

from agent.governor.request import Blocked, Caller
from agent.models import ToolCall
from agent.tools.tool import Tool


def check(caller: Caller, tool: Tool, *, signed: bool) -> None:
    # With a signature, a person has read the exact arguments.
    if tool.manifest.egress != "external" or signed:
        return
    if caller.turn:
        earlier = ToolCall.objects.filter(turn__conversation=caller.turn.conversation_id)
    elif caller.parent:
        earlier = ToolCall.objects.filter(parent__in=caller.ancestors)
    else:
        return
    # A failure counts as much as a result: its message may quote what was read.
    seen = earlier.exclude(status=ToolCall.Status.RUNNING).aggregate(
        stranger=Count("pk", filter=Q(untrusted=True)), secret=Count("pk", filter=Q(private=True))
    )
    if seen["stranger"] and seen["secret"]:
        raise Blocked(
            "trifecta",
            f"This conversation has seen both untrusted text and private data, and {tool.name} can send data "
            "outside. Start a new conversation to use it.",
        )
