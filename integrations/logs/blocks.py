"""A file's text from its end backwards, as UTF-8 blocks of whole lines, in flat memory."""

import codecs
import os
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from integrations.logs.parsing.lines import COLOUR
from integrations.logs.scan import Report

BLOCK_BYTES = 512 * 1024  # fits the processor's cache, where searching it is fastest
MAX_LINE_BYTES = 4 * 1024 * 1024
MAX_UNPACKED_BYTES = 2 * 1024**3
SPAN_BYTES = 8 * 1024 * 1024  # unpacked between two bookmarks in a gzip file
HEAD_BYTES = 8192

_GZIP = b"\x1f\x8b"
_UNREADABLE = {b"BZh9": "bzip2", b"\xfd7zXZ": "xz", b"\x28\xb5\x2f\xfd": "zstd", b"PK\x03\x04": "zip"}
_JOURNAL = b"LPKSHHRH"
_COLOUR = re.compile(COLOUR.encode())


class Blocks:
    """Raises OSError if the file cannot be read as a log."""

    def __init__(self, path: Path, report: Report) -> None:
        self.path, self.report = path, report
        with path.open("rb") as file:
            head = file.read(HEAD_BYTES)
        for magic, kind in (_UNREADABLE | {_JOURNAL: "systemd's binary"}).items():
            if head.startswith(magic):
                raise OSError(f"it is in {kind} format, and only text and gzip are read")
        self.packed = head.startswith(_GZIP)
        if self.packed:
            try:
                head = _Unpacker.fresh().decompress(head, HEAD_BYTES)
            except zlib.error:
                raise OSError("it is damaged") from None
        self.encoding = _encoding(head)
        self._old_mac = b"\r" in head[:-2] and b"\n" not in head  # its lines end in CR alone
        self.head = self._clean(head).removeprefix(codecs.BOM_UTF8)

    def sample(self, offset: int) -> bytes:
        """Some whole lines from near this place in a file that is not packed."""
        with self.path.open("rb") as file:
            file.seek(offset)
            return self._clean(file.read(HEAD_BYTES)).partition(b"\n")[2].rpartition(b"\n")[0]

    def backwards(self, end: int | None = None) -> Iterator[bytes]:
        carry = b""  # the end of a line whose start is still to come
        for chunk in self._chunks(end):
            if start := chunk.find(b"\n") + 1:
                yield b"".join((memoryview(chunk)[start:], carry))
                carry = chunk[: start - 1]
            else:
                carry = chunk + carry
            if len(carry) > MAX_LINE_BYTES:
                carry = carry[:MAX_LINE_BYTES]
                self.report.note(
                    f"{self.path.name}: a line was read only to its first {MAX_LINE_BYTES:,} bytes."
                )
            if self.report.out_of_time():
                return
        yield carry.removeprefix(codecs.BOM_UTF8)

    def _chunks(self, end: int | None) -> Iterator[bytes]:
        half_pair = b""  # half a UTF-16 character, whose other half ends the next chunk
        with self.path.open("rb", buffering=0) as file:
            for chunk in self._unpacked(file) if self.packed else self._plain(file, end):
                if self.encoding != "utf-8":
                    chunk += half_pair
                    high_byte = chunk[1:2] if self.encoding == "utf-16-le" else chunk[:1]
                    half_pair = chunk[:2] if b"\xdc" <= high_byte <= b"\xdf" else b""
                    chunk = chunk[len(half_pair) :]
                yield self._clean(chunk)

    def _clean(self, chunk: bytes) -> bytes:
        if self.encoding != "utf-8":
            chunk = chunk.decode(self.encoding, "replace").encode()
        if b"\0" in chunk:  # a file truncated under its writer begins with a run of these
            chunk = chunk.translate(None, b"\0")
        return chunk.replace(b"\r", b"\n") if self._old_mac else chunk

    def _plain(self, file: BinaryIO, end: int | None) -> Iterator[bytes]:
        end = end or file.seek(0, os.SEEK_END)
        while end:
            start = (end - 1) // BLOCK_BYTES * BLOCK_BYTES
            file.seek(start)
            chunk = file.read(end - start)
            if len(chunk) < end - start:
                raise OSError("it was truncated while being read")
            yield chunk
            end = start

    def _unpacked(self, file: BinaryIO) -> Iterator[bytes]:
        """Gzip only reads forwards. One pass leaves bookmarks, and each span is then unpacked again."""
        bookmarks: list[_Unpacker] = []
        unpacker, span = _Unpacker(), b""
        while not unpacker.ended:
            if self.report.out_of_time():
                return
            if len(bookmarks) * SPAN_BYTES >= MAX_UNPACKED_BYTES:
                self.report.note(
                    f"{self.path.name}: only its first {MAX_UNPACKED_BYTES:,} bytes were unpacked."
                )
                break
            bookmarks.append(unpacker.copy())
            span = unpacker.span(file)
        if unpacker.damaged:
            self.report.note(
                f"{self.path.name} is damaged or unfinished, and was read only up to that point."
            )
        bookmarks.pop()
        while True:
            for start in reversed(range(0, len(span), BLOCK_BYTES)):
                yield span[start : start + BLOCK_BYTES]
            if not bookmarks:
                return
            span = bookmarks.pop().span(file)


class _Unpacker:
    def __init__(self) -> None:
        self.state, self.offset = self.fresh(), 0
        self.ended = self.damaged = False

    @staticmethod
    def fresh() -> "zlib._Decompress":
        return zlib.decompressobj(wbits=zlib.MAX_WBITS | 16)

    def copy(self) -> "_Unpacker":
        other = _Unpacker()
        other.state, other.offset = self.state.copy(), self.offset
        return other

    def span(self, file: BinaryIO) -> bytes:
        parts, room = [], SPAN_BYTES
        while room and not self.ended:
            file.seek(self.offset)
            packed = file.read(HEAD_BYTES)
            if self.state.eof:
                self.ended = not packed.strip(b"\0")
                self.state = self.fresh()  # `cat a.gz b.gz` is a gzip file too
                continue
            try:
                parts.append(self.state.decompress(packed, room))
            except zlib.error:
                self.ended = self.damaged = True
                break
            room -= len(parts[-1])
            unread = self.state.unused_data if self.state.eof else self.state.unconsumed_tail
            self.offset += len(packed) - len(unread)
            self.ended = self.damaged = not (packed or parts[-1] or self.state.eof)
        return b"".join(parts)


def without_colour(block: bytes) -> bytes:
    return _COLOUR.sub(b"", block) if b"\x1b" in block else block


def _encoding(head: bytes) -> str:
    """UTF-16 has a byte-order mark, or a zero in every second byte.

    charset-normalizer would reject UTF-8 for one bad byte, or for a character cut at the end of `head`.
    """
    even, odd = head[:64:2], head[1:64:2]
    if head.startswith(codecs.BOM_UTF16_LE) or (len(odd) > 3 and not any(odd) and all(even)):
        return "utf-16-le"
    if head.startswith(codecs.BOM_UTF16_BE) or (len(odd) > 3 and not any(even) and all(odd)):
        return "utf-16-be"
    return "utf-8"
