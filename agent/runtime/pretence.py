"""Signs that a model has lost the thread: it writes a call down as text, makes up a result, or repeats itself.

Small models do this, and go on until the turn times out.
"""

import re
from collections.abc import Iterable

MADE_UP = "made up a tool's result"
# A loop is at least this long, in characters, and goes round this often.
LOOP_LENGTH, LOOP_REPEATS = 200, 5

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


def is_looping(text: str) -> bool:
    """It ends with one stretch of words, again and again. A quoted log may well do so."""
    earlier = text.rfind(text[-LOOP_LENGTH:], 0, -1)
    if earlier < 0 or not text:
        return False
    stretch = text[earlier + LOOP_LENGTH :]
    is_quoted = text.count("```") % 2 or re.search(r"\n(>|    )", stretch * 2)
    return text.endswith(stretch * LOOP_REPEATS) and bool(re.search(r"[^\W\d]", stretch)) and not is_quoted
