"""A file's text, whichever encoding its editor chose."""

import codecs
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

# UTF-32's little-endian mark begins with UTF-16's, so it goes first.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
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
    encoding = encoding_of(data)
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding).count("\n") + 1
        raise FileError(path, f"this is not valid {encoding}. Save the file as UTF-8.", line=line) from None


def encoding_of(data: bytes) -> str:
    for mark, encoding in _MARKS.items():
        if data.startswith(mark):
            return encoding
    start = data[:2000]
    if start.count(0) > len(start) / 4:  # headers and keys are ASCII, so every other byte is zero
        return "utf-16-le" if start[1::2].count(0) > start[::2].count(0) else "utf-16-be"
    # Windows-1252 seldom forms valid UTF-8 by chance. So a file that is mostly UTF-8 is damaged UTF-8.
    as_utf8 = data.decode(errors="ignore")
    sound = len(as_utf8) - len(as_utf8.encode("ascii", "ignore"))
    return "utf-8" if sound >= len(data) - len(as_utf8.encode()) else "windows-1252"
