"""The document, arranged for a person to read."""

import json
import re
import shlex
from dataclasses import dataclass

from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from core.openapi.document import JSON
from core.openapi.routes import Schema
from core.web import markdown

BOUNDS = {"minLength": "at least {:,} characters", "maxLength": "at most {:,} characters"}


@dataclass(frozen=True)
class Line:
    """A parameter, a field or a response."""

    name: str
    kind: SafeString
    notes: str = ""
    about: str = ""


@dataclass(frozen=True)
class Section:
    """An operation or a shape."""

    id: str
    about: SafeString
    parts: dict[str, list[Line]]
    method: str = ""
    path: str = ""
    summary: str = ""
    example: str = ""


def prose(text: str) -> SafeString:
    return markdown.render(text, outside_links=False)


def _named(schema: Schema) -> str:
    return str(schema.get("$ref", "")).rpartition("/")[2]


def _kind(schema: Schema) -> SafeString:
    if name := _named(schema):
        return format_html('<a href="#{0}">{0}</a>', name)
    if "anyOf" in schema:
        return format_html_join(
            " or ", "{}", ([_kind(one)] for one in schema["anyOf"] if one.get("const") != "")
        )
    if "const" in schema:
        return format_html("<code>{}</code>", schema["const"])
    if "enum" in schema:
        return format_html_join(", ", "<code>{}</code>", ([one] for one in schema["enum"] if one))
    if "items" in schema:
        return format_html("list of {}", _kind(schema["items"]))
    if "results" in schema.get("properties", {}):
        return format_html("a page: {}", _kind(schema["properties"]["results"]))
    return format_html("{}", schema.get("format") or schema.get("type", "any JSON"))


def _line(name: str, schema: Schema, about: str, *notes: str) -> Line:
    bounds = (wording.format(schema[key]) for key, wording in BOUNDS.items() if schema.get(key, 0) > 1)
    return Line(name, _kind(schema), ", ".join(filter(None, [*notes, *bounds])), prose(about))


def _fields(shape: Schema) -> list[Line]:
    return [
        _line(name, one, one.get("description", ""), "optional" * (name not in shape.get("required", ())))
        for name, one in shape.get("properties", {}).items()
    ]


def _response(status: str, response: Schema) -> Line:
    content = response["content"]
    kind = _kind(content[JSON]["schema"]) if JSON in content else format_html("{}", " or ".join(content))
    return Line(status, kind, about=prose(response["description"] if status >= "400" else ""))


def _curl(method: str, url: str, body: Schema) -> str:
    words = ["curl", *["-X", method] * (method != "GET"), '-H "Authorization: Bearer $TOKEN"']
    words.append(shlex.quote(re.sub(r"\{(\w+)\}", lambda name: name[1].upper(), url)))
    words += [f"\\\n  -d {shlex.quote(json.dumps(example))}" for example in body.get("examples", ())]
    return " ".join(words)


def operations(document: Schema, site: str) -> dict[str, list[Section]]:
    """By tag."""
    groups: dict[str, list[Section]] = {}
    for path, methods in document["paths"].items():
        for method, one in methods.items():
            given = one["requestBody"]["content"][JSON]["schema"] if "requestBody" in one else {}
            body = document["components"]["schemas"].get(_named(given), given)
            parts = {
                "Parameters": [
                    _line(each["name"], each["schema"], each["description"], each["in"])
                    for each in one["parameters"]
                ],
                "Body": _fields(body),
                "Responses": [_response(*pair) for pair in one["responses"].items()],
            }
            section = Section(
                one["operationId"],
                prose(one["description"]),
                parts,
                method=method.upper(),
                path=path,
                summary=one["summary"],
                example=_curl(method.upper(), site + path, body),
            )
            groups.setdefault(one["tags"][0], []).append(section)
    return groups


def shapes(document: Schema) -> list[Section]:
    """Those that responses use. A body's fields stand with its operation, and it alone has examples."""
    return [
        Section(name, prose(shape.get("description", "")), {"": _fields(shape)})
        for name, shape in document["components"]["schemas"].items()
        if "examples" not in shape
    ]
