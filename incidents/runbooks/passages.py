"""Pieces of a runbook that are small enough to hand to a model."""

from dataclasses import dataclass

from core.text import shorten
from incidents.runbooks import outline, ranking

MAX_BODY = 6000
MAX_EXCERPT = 300


@dataclass(frozen=True)
class Passage:
    text: str
    cut: bool


def parts(text: str) -> list[str]:
    """Split between lines where it can be, since half a command is worse than none."""
    found = []
    while len(text) > MAX_BODY:
        end = text.rfind("\n", MAX_BODY // 2, MAX_BODY) + 1 or MAX_BODY
        found.append(text[:end])
        text = text[end:]
    return [*found, text]


def opening(text: str) -> Passage:
    first, *rest = parts(text)
    return Passage(first, bool(rest))


def by_name(body: str) -> dict[str, Passage]:
    """Each section with its subsections, and further parts of long ones, so every line can be reached."""
    lines = body.split("\n")
    sections = outline.sections(body)
    found = _later_parts("Start", "\n".join(lines[: sections[0].start if sections else None]))
    for section in sections:
        found[section.name] = opening("\n".join(lines[section.start : section.end]).rstrip())
        found |= _later_parts(section.name, "\n".join(lines[section.start : section.text_end]).rstrip())
    return found


def _later_parts(name: str, text: str) -> dict[str, Passage]:
    pieces = parts(text)
    return {f"{name}, part {n}": Passage(piece, n < len(pieces)) for n, piece in enumerate(pieces[1:], 2)}


def excerpt(body: str, wanted: list[str]) -> tuple[str, str | None]:
    """The text from the line that holds most of these terms, and the name of its section."""
    body = outline.readable(body)
    lines = body.split("\n")
    sections = outline.sections(body)
    headings = {number for section in sections for number in range(section.start, section.text_start)}
    prose = [n for n, line in enumerate(lines) if n not in headings and line.strip() and "```" not in line]
    if not prose:
        return "", None
    best = max(prose, key=lambda number: len(set(ranking.terms(lines[number])).intersection(wanted)))
    if best - 1 in prose and lines[best][0].islower() and len(lines[best - 1]) < MAX_EXCERPT / 3:
        best -= 1  # a wrapped sentence
    section = next((each for each in reversed(sections) if each.start <= best), None)
    end = next((each.start for each in sections if each.start > best), len(lines))
    text = " ".join(lines[number] for number in prose if best <= number < end)[: 10 * MAX_EXCERPT]
    return shorten(outline.plain(text), MAX_EXCERPT), section.name if section else None
