"""Plans in a runbook's fenced blocks. They can only name operations, so a runbook adds no command."""

from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt

from approvals import operations
from approvals.models import PLAN
from approvals.operations.base import Json
from approvals.operations.plan import RunPlan
from core.errors import Refusal
from integrations.files.documents import parse_yaml
from integrations.files.text import FileError

MARK = "seconder-plan"
_BLOCKS = MarkdownIt("commonmark", {"html": False}).disable("inline")


@dataclass(frozen=True)
class RunbookPlan:
    heading: str  # the last one above it
    steps: list[Json]


def read(path: Path, text: str) -> list[RunbookPlan]:
    """Raises FileError for a plan whose steps or arguments do not fit. Its services are checked when it is proposed."""
    found, heading = [], ""
    tokens = _BLOCKS.parse(text) if MARK in text else []
    for index, token in enumerate(tokens):
        if token.type == "heading_open":
            heading = tokens[index + 1].content
        elif token.type == "fence" and MARK in token.info.split() and token.map:
            found.append(RunbookPlan(heading, _steps(path, token.map[0] + 1, token.content)))
    return found


def _steps(path: Path, line: int, block: str) -> list[Json]:
    documents = parse_yaml(path, "\n" * line + block)  # so that an error has the runbook's own line
    data = documents[0] if len(documents) == 1 else None
    run_plan = operations.named(PLAN)
    assert isinstance(run_plan, RunPlan)
    try:
        args = run_plan.parse(data if isinstance(data, dict) and "steps" in data else {"steps": data})
        run_plan.parse_steps(args)
    except Refusal as refusal:
        raise FileError(path, f"its plan: {refusal}", line=line) from None
    return [step.model_dump(mode="json") for step in args.steps]
