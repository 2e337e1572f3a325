"""A script is a generator that yields the calls that it wants, is sent their results, and returns a reply.

The investigator keeps nothing between model calls. Each time it runs the script from the top, feeding it the
results that the conversation already holds, until it asks for one that is missing.
"""

from collections.abc import Generator
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from typing_extensions import TypedDict

Json = dict[str, Any]
T = TypeVar("T")


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: Json = field(default_factory=dict)


class Button(TypedDict):
    """Sends its target as a message, posts to it, or leads to it. A message that ends in `=` is to be finished."""

    kind: Literal["message", "post", "link"]
    label: str
    target: str


@dataclass(frozen=True)
class Reply:
    text: str
    buttons: list[Button]
    understood: bool = True


@dataclass(frozen=True)
class Step:
    """Calls to be made together, and what to say first."""

    calls: list[Call]
    text: str = ""
    buttons: list[Button] = field(default_factory=list)
    understood: bool = True


class CannotAnswer(Exception):
    """Ends a script early. Its text is the reply."""


Script = Generator[Step, list[Json], T]


def message(text: str) -> Button:
    return Button(kind="message", label=text.strip(), target=text)


def say(reply: Reply) -> Script[Reply]:
    yield from ()
    return reply


def call(tool: str, **arguments: Any) -> Call:
    return Call(tool, arguments)


def ask(*calls: Call, saying: str = "") -> Script[list[Json]]:
    return (yield Step(list(calls), saying)) if calls else []


def one(tool: str, **arguments: Any) -> Script[Json]:
    [result] = yield from ask(Call(tool, arguments))
    return result


def advance(script: Script[Reply], known: list[tuple[Call, Json]]) -> Step:
    """The script's next step: calls that have no result yet, or its reply and none."""
    made = [each for each, _ in known]
    try:
        step = next(script)
        while True:
            if missing := [wanted for wanted in step.calls if wanted not in made]:
                return Step(missing, step.text)
            step = script.send([known[made.index(wanted)][1] for wanted in step.calls])
    except StopIteration as finished:
        reply: Reply = finished.value
        return Step([], reply.text, reply.buttons, reply.understood)
    except CannotAnswer as stuck:
        return Step([], str(stuck))
