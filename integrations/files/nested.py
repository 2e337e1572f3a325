"""An entry as a tracker's API nests it, made as flat as a row of its CSV export."""

from typing import Any

# What an object is shown as: by ServiceNow, by Jira and by PagerDuty; then ServiceNow's stored value.
_SHOWN_AS = ("display_value", "name", "summary", "value")
_LINES = ("paragraph", "heading", "codeBlock", "hardBreak")


def flatten(entry: dict[str, Any]) -> dict[str, Any]:
    if isinstance(fields := entry.get("fields"), dict):
        entry = {key: value for key, value in entry.items() if key != "fields"} | fields
    return {key: _shown(value) for key, value in entry.items()}


def _shown(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_shown, value))
    if not isinstance(value, dict):
        return value
    if value.get("type") == "doc":
        return _text(value)
    return next((value[key] for key in _SHOWN_AS if key in value), value)


def _text(node: Any) -> str:
    """Of Atlassian's document format, in which a mention or a link keeps its words under `attrs`."""
    if isinstance(node, list):
        return "".join(map(_text, node))
    if not isinstance(node, dict):
        return ""
    own = str(node.get("text") or node.get("url") or "")
    ending = "\n" if node.get("type") in _LINES else ""
    return own + _text([node.get("attrs"), node.get("content")]) + ending
