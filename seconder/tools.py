"""All that the author of a tool imports. docs/tools.md shows how."""

from agent.tools.functions import tool
from agent.tools.tool import Context, ToolError

__all__ = ["Context", "ToolError", "tool"]
