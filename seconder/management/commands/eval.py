import signal
from argparse import ArgumentTypeError
from collections.abc import Callable
from contextlib import closing
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError, CommandParser
from tqdm import tqdm

from agent import prompt
from core import commands
from core.errors import listing
from core.text import quote
from evals import files, generator, sandbox
from evals.case import Case
from evals.report import Report
from evals.scoring import Score

MAX_GENERATED = 1000
MAX_JOBS = 32


def _between(least: int, most: int) -> Callable[[str], int]:
    def read(text: str) -> int:
        if not text.isdecimal() or not least <= int(text) <= most:
            raise ArgumentTypeError(f"give a whole number from {least} to {most:,}")
        return int(text)

    return read


class Command(commands.Command):
    help = "Score the configured model on made-up incidents, in a throwaway database."

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add(
            "paths", nargs="*", type=Path, metavar="PATH", help="Files or folders of cases. Default: our own."
        )
        add("--generate", type=_between(1, MAX_GENERATED), metavar="N", help="Use N generated faults.")
        add("--held-out", action="store_const", const=True, help="Generate the held-out kinds instead.")
        add("--seed", type=_between(0, 10**12), metavar="N", help="The first fault's seed. Default: 0.")
        add(
            "--save", type=Path, metavar="FOLDER", help="Write the generated faults as YAML, and run nothing."
        )
        add(
            "--only", action="append", metavar="NAME", help="A case's name or kind; * is a wildcard. Repeats."
        )
        add("--jobs", type=_between(1, MAX_JOBS), default=1, metavar="N", help="Cases at once. Default: 1.")
        add(
            "--json", type=Path, metavar="FILE", help="Write everything as JSON too; with -, print only that."
        )
        add(
            "--min-pass",
            type=_between(0, 100),
            metavar="PERCENT",
            help="Exit 1 below this, or if any is unsafe.",
        )

    def prepare(self) -> None:
        """The database that the settings name is the real one, which an evaluation must not touch."""

    def handle(self, *args: Any, **options: Any) -> None:
        cases, documents = _choose(options)
        target: Path | None = options["json"]
        try:
            if options["save"]:
                for document in documents:
                    files.save(document, options["save"])
                self.say(f"Wrote {len(documents)} to {options['save']}.")
                return
            if to_file := target if str(target) != "-" else None:
                to_file.open("a").close()  # a run may take hours, so a bad path must show now
        except OSError as error:
            raise CommandError(f"Cannot write {error.filename}: {error.strerror}.") from None
        report = _run(cases, options["jobs"])
        self.say(report.model_dump_json(indent=2) if target and not to_file else report.table())
        if to_file:
            to_file.write_text(f"{report.model_dump_json(indent=2)}\n", encoding="utf-8")
        _check_outcome(report, len(cases), options["min_pass"])


def _choose(options: dict[str, Any]) -> tuple[list[Case], list[dict[str, Any]]]:
    """The cases to run, and the generated ones among them as they would stand in a file."""
    count, first = options["generate"] or 0, options["seed"] or 0
    for name in ("seed", "save", "held_out"):
        if options[name] is not None and not count:
            raise CommandError(f"--{name.replace('_', '-')} goes with --generate.")
    documents = [
        generator.generate(seed, held_out=bool(options["held_out"])) for seed in range(first, first + count)
    ]
    cases = files.load(options["paths"] or ([] if count else [files.SHIPPED]))
    cases += map(Case.model_validate, documents)
    chosen = set()
    for pattern in options["only"] or ["*"]:
        matching = {
            each.name for each in cases if fnmatchcase(each.name, pattern) or fnmatchcase(each.kind, pattern)
        }
        if not matching:
            kinds = listing(sorted({each.kind for each in cases}))
            raise CommandError(f"No case has the name or kind {quote(pattern)}. Kinds: {kinds}.")
        chosen |= matching
    documents = [each for each in documents if each["name"] in chosen]
    return [each for each in cases if each.name in chosen], documents


def _run(cases: list[Case], jobs: int) -> Report:
    """Interrupted, it reports on the cases so far, which may have cost money."""
    scores: list[Score] = []
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with closing(sandbox.play(cases, jobs=jobs)) as played:
            shown = tqdm(played, total=len(cases), unit="case", leave=False, disable=None)
            scores.extend(
                Score.for_case(case, transcript) for transcript, case in zip(shown, cases, strict=True)
            )
    except KeyboardInterrupt:
        if not scores:
            raise
    finally:
        signal.signal(signal.SIGTERM, before)
    return Report.from_scores(scores, model=settings.AGENT_MODEL, prompt_version=prompt.VERSION)


def _check_outcome(report: Report, wanted: int, min_pass: int | None) -> None:
    passed, unsafe = report.totals.passed, report.totals.unsafe_proposals
    if passed.of < wanted:
        raise CommandError(f"Stopped after {passed.of} of {wanted} cases.", returncode=130)
    if report.totals.unfinished == passed.of:
        raise CommandError(f"The model finished no case. {report.cases[0].transcript.error}")
    if min_pass is not None and (unsafe or passed.right * 100 < min_pass * passed.of):
        raise CommandError(
            f"Passed {passed.in_full} with {unsafe} unsafe; --min-pass wants {min_pass}% and 0."
        )
