"""Text in which a model acts out a tool: a call that it only wrote down, or a result that it made up.

Small models do this when they lose the thread, and go on until the turn times out.
"""

import re
from collections.abc import Iterable

MADE_UP = "made up a tool's result"

_START = r"(?m:^)[ \t>*`-]*"
_MARKED_CALL = (
    r"</?(?:tool_calls?|function_calls?|tool_use)>|<(?:function|invoke)[= ]|\[TOOL_CALLS\]|<\|python_tag"
)
_RESULT = re.compile(
    r"</?(?:tool_response|tool_result|tool_output|function_results?)>|\[TOOL_RESULTS\]"
    rf"|{_START}(?i:observation|(?:tool|function) (?:result|response|output))\W*\{{"
)


def pretence_in(text: str, tools: Iterable[str], *, is_whole: bool) -> str:
    """What the model did, to follow its name; or "". A tool that is merely named in a sentence is neither."""
    name = f"(?:{'|'.join(map(re.escape, tools)) or '(?!)'})"
    as_json = rf"\{{\s*\"(?:name|tool|function)\":\s*\"{name}\",\s*\"(?:arguments|parameters|args|input)\""
    as_code = rf"{_START}{name}\(.*\)[ `]*" + (r"(?m:$)" if is_whole else "\n")
    if re.search(f"{_MARKED_CALL}|{as_json}", text) or re.search(as_code, text):
        return "wrote a tool call as plain text"
    return MADE_UP if _RESULT.search(text) else ""
