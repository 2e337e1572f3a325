"""A folder of Markdown, at any depth."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path, PurePosixPath

from audit.recording import COMMAND_LINE, record
from core.errors import listing
from core.text import shorten, storable
from incidents.loading.common import Options, Report, applying, check_each
from incidents.models import MAX_SLUG, MAX_TITLE, Runbook
from incidents.runbooks import names, outline, ranking
from incidents.runbooks.models import RunbookWords
from integrations.files.front_matter import split_front_matter
from integrations.files.text import MEGABYTE, FileError, read_text

MAX_RUNBOOK_BYTES = 2 * MEGABYTE
MAX_RUNBOOKS = 20_000
BATCH = 200
# Each is given a file and its text, and may raise a FileError. `seconder/startup.py` registers them.
checks: list[Callable[[Path, str], object]] = []


@dataclass(frozen=True)
class Entry:
    slug: str
    title: str
    path: str
    body: str
    counts: str


def load(path: Path, options: Options) -> Report:
    folder = path if path.is_dir() else path.parent
    files = _markdown_under(path) if path.is_dir() else [path]
    report = Report()
    # A link that leaves the folder could publish any file on this machine to every reader.
    if outside := {file for file in files if file != path and _leaves(file, folder)}:
        skipped = sorted(storable(str(file.relative_to(folder))) for file in outside)
        report.notes.append(f"Skipped links that lead out of the folder: {listing(skipped)}.")
    entries: dict[str, Entry] = {}
    empty: list[str] = []

    def read(file: Path) -> None:
        entry = _entry(file, storable(file.relative_to(folder).as_posix()))
        if not entry.body:
            empty.append(entry.path)
        elif (first := entries.setdefault(entry.slug, entry)) is not entry:
            raise FileError(file, f"its slug {entry.slug} is also that of {first.path}. Rename one.")

    check_each([file for file in files if file not in outside], read, "files")
    if not entries:
        raise FileError(path, f"found no Markdown with any text. Files end in {listing(names.SUFFIXES)}.")
    if empty:
        report.notes.append(f"Skipped files with no text: {listing(empty)}.")
    with applying(options):
        _apply(entries, report, prune=options.prune)
        if report.changes:
            record("runbooks.loaded", actor=COMMAND_LINE, target=path.resolve().name, **report.for_audit())
    return report


def _leaves(file: Path, folder: Path) -> bool:
    return not Path(os.path.realpath(file)).is_relative_to(folder.resolve())


def _markdown_under(folder: Path) -> list[Path]:
    files = list(islice(_walk(folder), MAX_RUNBOOKS + 1))
    if len(files) > MAX_RUNBOOKS:
        raise FileError(folder, f"the folder is over the limit of {MAX_RUNBOOKS:,} Markdown files.")
    return sorted(files)


def _walk(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise FileError(Path(error.filename), f"cannot read it: {error.strerror}.")

    for parent, folders, files in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith(".") and name != "node_modules"]
        links = (Path(parent, name) for name in folders)
        yield from (link for link in links if _leaves(link, folder))  # not followed, but worth a note
        for name in files:
            if name.lower().endswith(names.SUFFIXES) and not name.startswith("."):
                yield Path(parent, name)


def _entry(file: Path, path: str) -> Entry:
    text = read_text(file, MAX_RUNBOOK_BYTES)
    if not path.lower().endswith(names.SUFFIXES):
        raise FileError(file, f"a runbook's name ends in one of {listing(names.SUFFIXES)}.")
    slug = names.slug_of(path)
    if len(slug) > MAX_SLUG or not slug.isprintable():
        raise FileError(file, f"its path must be at most {MAX_SLUG} printable characters. Rename it.")
    for check in checks:
        check(file, text)
    settings, body = split_front_matter(file, text)
    body = body.strip("\n").rstrip()
    given = settings.get("title")
    title = " ".join(str(given).split()) if isinstance(given, str | int | float) else ""
    title = shorten(storable(title) or _title(body, PurePosixPath(path)), MAX_TITLE)
    return Entry(slug, title, path, body, ranking.count_words(slug, title, body))


def _title(body: str, path: PurePosixPath) -> str:
    """The first heading, if it stands over all the others; otherwise the file's name."""
    sections = outline.sections(body)
    if sections:
        first, *others = sections
        if first.level == 1 or (first.start == 0 and all(each.level > first.level for each in others)):
            return first.name
    name = path.parent.name if path.stem.lower() in names.FOLDER_PAGES and path.parent.name else path.stem
    return names.without_id(name)


def _apply(entries: dict[str, Entry], report: Report, *, prune: bool) -> None:
    present = set()
    for row in Runbook.objects.values_list("slug", "title", "path", "body", "words__counts").iterator():
        present.add(slug := row[0])
        if slug in entries and entries[slug] != Entry(*row):
            report.changed.append(slug)
    report.added = sorted(entries.keys() - present)
    report.unchanged = len(entries) - len(report.added) - len(report.changed)
    absent = sorted(present - entries.keys())
    if prune:
        report.removed = absent
    elif absent:
        report.notes.append(f"Not in this folder, and kept; --prune removes them: {listing(absent)}.")
    Runbook.objects.filter(slug__in=report.changed + report.removed).delete()
    fresh = [entries[slug] for slug in report.added + report.changed]
    made = Runbook.objects.bulk_create(
        (Runbook(slug=each.slug, title=each.title, path=each.path, body=each.body) for each in fresh), BATCH
    )
    RunbookWords.objects.bulk_create(
        (RunbookWords(runbook=runbook, counts=entries[runbook.slug].counts) for runbook in made), BATCH
    )
