"""CSV as spreadsheets and trackers write it."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from integrations.excerpts import one_line
from integrations.files.rows import Layout, Row, Table, fold
from integrations.files.text import MAX_FILE_BYTES, FileError, progress

DELIMITERS = ",;\t|"
HEADER_WITHIN_LINES = 50
MAX_HEADER_CHARACTERS = 100_000

csv.field_size_limit(MAX_FILE_BYTES)  # each column has its own limit, and ignored ones need none


@dataclass(frozen=True)
class _Header:
    line: int
    delimiter: str
    cells: list[str]
    columns: dict[str, str]


def parse_csv(path: Path, text: str, layout: Layout) -> Table:
    *top, _ = f"{text}\n".split("\n", HEADER_WITHIN_LINES)
    header = _find_header(path, top, layout)
    names = [header.columns.get(cell, cell) for cell in header.cells]
    known = {index: name for index, name in enumerate(names) if header.cells[index] in header.columns}
    table = Table(path, extra=dict.fromkeys(name for name in names if name and name not in layout.columns))
    table.headers = header.columns
    table.skipped = [n for n, line in enumerate(top[: header.line - 1], 1) if re.search(r"\w", line)]
    width = max(index for index, name in enumerate(names) if name) + 1
    for line, cells in progress(_records(path, text, header), "Reading", "rows"):
        if not "".join(cells).strip() or [cell.strip() for cell in cells] == header.cells:
            continue
        if "".join(cells[width:]).strip():
            cause = f"there are more values than the header's {width}. Quote text with {header.delimiter!r}."
            raise FileError(path, cause, line=line)
        values = layout.values((known[index], cell) for index, cell in enumerate(cells) if index in known)
        table.add(Row(path, values, line))
    return table


def _find_header(path: Path, lines: list[str], layout: Layout) -> _Header:
    """The line and delimiter that give the most known columns; so a title above the header does no harm."""
    candidates = []
    for number, line in enumerate(lines, 1):
        for delimiter in DELIMITERS:
            reader = csv.reader([line[:MAX_HEADER_CHARACTERS]], delimiter=delimiter, skipinitialspace=True)
            cells = [cell.strip() for cell in next(reader)]
            candidates.append(
                _Header(number, delimiter, cells, layout.match(set(cells) - _duplicates(cells)))
            )
    best = max(candidates, key=lambda header: len(header.columns))
    try:
        columns = layout.match(best.cells)
    except ValueError as error:
        raise FileError(path, str(error), line=best.line) from None
    if missing := [column for column in layout.required if column not in columns.values()]:
        if not columns:
            raise FileError(path, f"found no header row with the columns {', '.join(layout.required)}.")
        cause = f"the header has no {' or '.join(missing)} column. It has: {one_line(', '.join(best.cells))}."
        raise FileError(path, cause, line=best.line)
    return best


def _duplicates(cells: list[str]) -> set[str]:
    """All but one spelling of each name, since a line that may not be the header must raise nothing."""
    return set(cells) - set({fold(cell): cell for cell in cells}.values())


def _records(path: Path, text: str, header: _Header) -> Iterator[tuple[int, list[str]]]:
    """Each record below the header, with the line on which it starts."""
    stream = io.StringIO(text)
    for _ in range(header.line):
        stream.readline()
    # Strict, or a quote that is never closed would swallow the rows after it without a word.
    reader = csv.reader(stream, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    line = header.line + 1
    try:
        for cells in reader:
            yield line, cells
            line = header.line + reader.line_num + 1
    except csv.Error:
        cause = 'a quoted value does not end properly. Quote the whole value, and write " inside it as "".'
        raise FileError(path, cause, line=line) from None
