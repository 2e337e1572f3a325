"""The files that a source's globs match, read as one log."""

import heapq
import os
import re
from collections.abc import Iterator
from datetime import datetime
from glob import iglob
from pathlib import Path

from integrations.errors import IntegrationError
from integrations.logs.logfile import LogFile, Step
from integrations.logs.records import Record
from integrations.logs.scan import Filter, Report
from integrations.logs.source import LogSource

MAX_FILES = 100
NAMED_FILES = 3  # in the sentence that says what was searched

_ROTATION = re.compile(r"[._-]\d{4}-?\d\d-?\d\d(?:[T_.-]\d+)*|\.\d+(?=(?:\.gz)?$)|\.gz$")


def read(source: LogSource, wanted: Filter, report: Report) -> Iterator[Record]:
    """Matching records, newest first."""
    files = _open(source, report)
    names = ", ".join(file.path.name for file in files[:NAMED_FILES])
    more = f" and {len(files) - NAMED_FILES} more" if len(files) > NAMED_FILES else ""
    report.searched = f"{len(files)} files ({names}{more})" if len(files) > 1 else f"the file {names}"
    streams = [_steps(file, _ceiling(file, files), wanted) for file in files]
    merged = heapq.merge(*streams, key=lambda step: step.position, reverse=True)
    return (step.record for step in merged if step.record)


def check(source: LogSource) -> str:
    report = Report()
    read(source, Filter(), report)
    return " ".join([f"Can read {report.searched}.", *report.left_out()])


def _steps(file: LogFile, ceiling: datetime | None, wanted: Filter) -> Iterator[Step]:
    if ceiling:
        if wanted.too_old(ceiling):
            return
        yield Step(ceiling)
    try:
        yield from file.steps(wanted)
    except OSError as error:
        file.report.note(f"{file.path.name} was not read to its start: {error.strerror or error}.")


def _ceiling(file: LogFile, files: list[LogFile]) -> datetime | None:
    """An archive ends where its successor begins, so it is unpacked only if the reading gets that far."""
    if not file.blocks.packed or not file.began:
        return None
    siblings = (other for other in files if _family(other.path) == _family(file.path))
    return min((other.began for other in siblings if other.began and other.began > file.began), default=None)


def _family(path: Path) -> tuple[Path, str]:
    return path.parent, _ROTATION.sub("", path.name)


def _open(source: LogSource, report: Report) -> list[LogFile]:
    paths = _newest_paths(source, report)
    if not paths:
        raise IntegrationError(
            f"No log file matches {', '.join(source.files)}. Check the service's `logs.files`, "
            "and that the user who runs Seconder may list that folder."
        )
    if len(paths) > MAX_FILES:
        report.note(f"{len(paths):,} files match; only the {MAX_FILES} changed last were read.")
    files, failures = [], []
    for path in paths[:MAX_FILES]:
        try:
            files.append(LogFile(path, source, report))
        except OSError as error:
            failures.append(f"{path.name} could not be read: {error.strerror or error}.")
            report.note(failures[-1])
    if not files:
        raise IntegrationError(f"{failures[0]} The user who runs Seconder must be able to read it as text.")
    return files


def _newest_paths(source: LogSource, report: Report) -> list[Path]:
    found: dict[tuple[int, int], tuple[int, Path]] = {}  # by inode: links and overlapping globs count once
    for pattern in source.files:
        matched = False
        for path in sorted(_expand(Path(pattern))):
            try:
                status = path.stat()
            except OSError as error:
                report.note(f"{path.name} could not be read: {error.strerror}.")
                continue
            if path.is_file():  # opening a pipe would wait for ever
                found.setdefault((status.st_dev, status.st_ino), (int(status.st_mtime), path))
                matched = True
        if not matched:
            report.note(f"No file matches {pattern}.")
    return [path for _, path in sorted(found.values(), key=lambda each: (-each[0], _age_by_name(each[1])))]


def _age_by_name(path: Path) -> list[int]:
    """The live file, then dates from the latest, or numbers from the lowest."""
    digits = re.sub(r"\D", "", "".join(_ROTATION.findall(path.name)))
    return [] if not digits else [-int(digits) if len(digits) >= 8 else int(digits)]


def _expand(pattern: Path) -> Iterator[Path]:
    # The folders that exist are taken literally, as the one that holds the services file may be `ops [eu]`.
    root = next(filter(os.path.isdir, pattern.parents), Path())  # Path.is_dir raises where access is denied
    names = iglob(str(pattern.relative_to(root)), root_dir=root, recursive=True)  # noqa: PTH207
    return (root / name for name in names)
