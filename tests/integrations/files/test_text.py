import gzip
from pathlib import Path

import pytest

from integrations.files.text import MEGABYTE, FileError, read_text

TEXT = "name,city\nZoë – €5,Köln\n"


@pytest.fixture
def read(tmp_path):
    def read(data, **options):
        (tmp_path / "file").write_bytes(data)
        return read_text(tmp_path / "file", **options)

    return read


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends_give_the_same_text(read, encoding, end):
    assert read(TEXT.replace("\n", end).encode(encoding)) == TEXT


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (TEXT.encode() + b"\xff", "line 3: this is not valid utf-8"),
        (b"a\nb\0c, and so on", "line 2: there is a NUL byte"),
        (b"PK\x03\x04rest", "a workbook"),
        (gzip.compress(b"a"), "gzip"),
        (b"a" * (MEGABYTE + 1), "over the limit of 1 MB"),
    ],
    ids=range(5),
)
def test_what_is_not_text_is_refused(read, data, message):
    with pytest.raises(FileError, match=message):
        read(data, limit=MEGABYTE)


def test_a_stream_without_an_end_is_refused():
    with pytest.raises(FileError, match="over the limit"):
        read_text(Path("/dev/zero"), MEGABYTE)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(FileError, match=r"gone\.csv: cannot read it: No such file"):
        read_text(tmp_path / "gone.csv")
