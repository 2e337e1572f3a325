"""A file's text, whichever encoding its editor chose."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

from tqdm import tqdm

from integrations.errors import IntegrationError

T = TypeVar("T")

MEGABYTE = 1_000_000
MAX_FILE_BYTES = 100 * MEGABYTE
PROGRESS_AFTER_S = 1

# Each further code page makes short Western files ambiguous: with Windows-1250, half of them are misread.
ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "cp1251"]
_NOT_TEXT = {
    b"PK\x03\x04": "a workbook or a zip archive",
    b"\xd0\xcf\x11\xe0": "an Office document",
    b"\x1f\x8b": "compressed with gzip",
    b"%PDF-": "a PDF",
}


class FileError(IntegrationError):
    """Says where in which file, and why."""

    def __init__(self, path: Path, cause: str, *, line: int | None = None, item: int | None = None) -> None:
        place = f", line {line}" if line else f", item {item}" if item else ""
        super().__init__(f"{path}{place}: {cause}")


def progress(items: Iterable[T], doing: str, unit: str) -> Iterable[T]:
    """Counts on standard error, once the work has proved long."""
    return tqdm(items, desc=doing, unit=f" {unit}", delay=PROGRESS_AFTER_S, mininterval=1, leave=False)


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    """With `\\n` for every kind of line end, and no byte-order mark."""
    too_large = FileError(path, f"the file is over the limit of {limit // MEGABYTE} MB. Split it.")
    try:
        if path.stat().st_size > limit:
            raise too_large
        with path.open("rb") as file:
            data = file.read(limit + 1)  # a pipe has no size to ask for
    except OSError as error:
        raise FileError(path, f"cannot read it: {error.strerror}.") from None
    if len(data) > limit:
        raise too_large
    for start, kind in _NOT_TEXT.items():
        if data.startswith(start):
            raise FileError(path, f"this is {kind}, not text. Unpack it, or save it as text such as CSV.")
    text = re.sub("\r+\n|\r", "\n", _decode(path, data)).lstrip("\ufeff").removesuffix("\x1a")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise FileError(path, "there is a NUL byte here, so this is not text. Save it as UTF-8.", line=line)
    return text


def _decode(path: Path, data: bytes) -> str:
    from charset_normalizer import from_bytes

    match = from_bytes(
        data,
        cp_isolation=ENCODINGS,
        chunk_size=200_000,  # five are sampled, and a long file may have few letters outside ASCII
        threshold=0.5,  # lower, symbols outweigh a byte-order mark; higher, colour codes pass for UTF-16
        preemptive_behaviour=False,  # a runbook may mention `charset=…` without being in it
    ).best()
    if match is None:
        raise FileError(path, "its encoding is not known. Save the file as UTF-8.")
    return str(match)
