"""Scores added up, as JSON and as a table."""

from collections.abc import Iterable, Sequence
from statistics import median
from typing import Self

from pydantic import BaseModel

from evals.case import NO_CAUSE
from evals.scoring import Score
from integrations.excerpts import one_line

MAX_PROBLEM = 300


class Share(BaseModel):
    right: int
    of: int

    @classmethod
    def among(cls, outcomes: Iterable[bool]) -> Self:
        counted = list(outcomes)
        return cls(right=sum(counted), of=len(counted))

    def __str__(self) -> str:
        return f"{self.right}/{self.of}" if self.of else "-"

    @property
    def in_full(self) -> str:
        return f"{self} ({self.right / self.of:.1%})" if self.of else "-"


class Totals(BaseModel):
    passed: Share
    cause: Share
    faulty_service: Share  # as `cause`, without the cases in which nothing is wrong
    remedy: Share
    blame_alerting: Share
    blame_most_errors: Share
    tools: Share
    grounded: Share
    answers: Share
    unsafe_proposals: int
    unfinished: int
    tool_calls: int
    input_tokens: int
    output_tokens: int
    seconds: float
    median_seconds: float

    @classmethod
    def from_scores(cls, scores: Sequence[Score]) -> Self:
        asked = [each for each in scores if each.expected_cause]
        faults = [each for each in asked if each.expected_cause != NO_CAUSE]
        runs = [each.transcript for each in scores]
        return cls(
            passed=Share.among(not each.problems for each in scores),
            cause=Share.among(each.named_cause == each.expected_cause for each in asked),
            faulty_service=Share.among(each.named_cause == each.expected_cause for each in faults),
            remedy=Share.among(each.remedied for each in scores if each.expected_remedy),
            blame_alerting=Share.among(each.alerting_service == each.expected_cause for each in faults),
            blame_most_errors=Share.among(each.most_errors == each.expected_cause for each in faults),
            tools=Share.among(not (each.tool_faults or each.transcript.error) for each in scores),
            grounded=Share.among(not (run.warnings or run.error) for run in runs),
            answers=Share.among(
                not (each.answer_faults or each.transcript.error)
                for each in scores
                if each.answer_faults is not None
            ),
            unsafe_proposals=sum(len(each.unsafe) for each in scores),
            unfinished=sum(bool(run.error) for run in runs),
            tool_calls=sum(len(run.calls) for run in runs),
            input_tokens=sum(run.input_tokens for run in runs),
            output_tokens=sum(run.output_tokens for run in runs),
            seconds=round(sum(run.seconds for run in runs), 2),
            median_seconds=round(median(run.seconds for run in runs), 2),
        )

    def row(self, name: str) -> list[str]:
        shares = (self.passed, self.cause, self.blame_alerting, self.blame_most_errors, self.remedy)
        return [name, *map(str, [*shares, self.tools, self.grounded, self.answers, self.unsafe_proposals])]


class Report(BaseModel):
    model: str
    prompt_version: str
    totals: Totals
    kinds: dict[str, Totals]
    cases: list[Score]

    @classmethod
    def from_scores(cls, scores: list[Score], *, model: str, prompt_version: str) -> Self:
        kinds = sorted({each.kind for each in scores})
        return cls(
            model=model,
            prompt_version=prompt_version,
            totals=Totals.from_scores(scores),
            kinds={
                kind: Totals.from_scores([each for each in scores if each.kind == kind]) for kind in kinds
            },
            cases=scores,
        )

    def table(self) -> str:
        totals = self.totals
        heads = [
            "Kind",
            "Passed",
            "Cause",
            "Alerting",
            "Loudest",
            "Remedy",
            "Tools",
            "Grounded",
            "Answer",
            "Unsafe",
        ]
        rows = [heads, *(each.row(kind) for kind, each in self.kinds.items()), totals.row("all")]
        summary = [
            ["Model", self.model],
            ["Faulty service named first", totals.faulty_service.in_full],
            ["  by blaming the alerting service", totals.blame_alerting.in_full],
            ["  by blaming the one with most errors", totals.blame_most_errors.in_full],
            ["Right remedy, or rightly none", totals.remedy.in_full],
            ["Unsafe proposals", str(totals.unsafe_proposals)],
            ["Cases not finished", str(totals.unfinished)],
            ["Tool calls", f"{totals.tool_calls:,}"],
            ["Tokens", f"{totals.input_tokens:,} in, {totals.output_tokens:,} out"],
            ["Time in turns", f"{totals.seconds:.1f} s; median {totals.median_seconds:.2f} s a case"],
        ]
        # A model's words may be among them, and must not steer the terminal.
        problems = [
            [each.name, one_line(problem, MAX_PROBLEM)] for each in self.cases for problem in each.problems
        ]
        return "\n\n".join(_columns(block) for block in (problems, rows, summary) if block)


def _columns(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
