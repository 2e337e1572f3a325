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
    ("title", "code_page"),
    [
        ("Сбой оплаты", "cp1251"),
        ("Черга замовлень зростає", "cp1251"),
        ("Größe der Warteschlange wächst", "cp1252"),
        ("Problème de réseau côté client", "cp1252"),
        ("Señal perdida en España", "cp1252"),
        ("Serviço indisponível em São Paulo", "cp1252"),
        ("Køen vokser på lageret", "cp1252"),
        ("決済が失敗する", "utf-8"),
        ("🔥 Błąd płatności", "utf-8"),
        ("Größe, though it says charset=windows-1251", "utf-8"),
    ],
)
@pytest.mark.parametrize("plain_rows", [0, 30])
def test_a_table_with_one_row_in_another_language(read, title, code_page, plain_rows):
    text = "title,severity\n{0}{1},SEV1\n{0}{0}".format("Lookups fail,SEV2\n" * plain_rows, title)
    for encoding in (code_page, "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"):
        assert read(text.encode(encoding)) == text, encoding


@pytest.mark.xfail(strict=True, reason="charset-normalizer has too little to go on; docs/files.md says so")
@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("title,severity\n" + "Lookups fail,SEV2\n" * 3000 + "Сбой оплаты,SEV1\n", "cp1251"),
        ("# Restart\n\n├── app\n└── db\n\nRun it again.\n", "utf-8"),
    ],
    ids=["one Cyrillic row in thousands", "a short text with many symbols"],
)
def test_files_that_are_still_misread(read, text, encoding):
    assert read(text.encode(encoding)) == text


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"a\x81\x98", "its encoding is not known"),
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


@pytest.mark.xfail(strict=True, reason="charset-normalizer takes these ten bytes for UTF-16")
def test_a_few_bytes_with_a_nul_are_refused(read):
    with pytest.raises(FileError):
        read(b"Some text\0")


@pytest.mark.parametrize("padding", ["", " "])
def test_pasted_terminal_output_is_not_taken_for_utf16(read, padding):
    text = f"# Restart{padding}\n\nIt should print:\n\n" + "\x1b[32mok\x1b[0m\n" * 5
    assert read(text.encode()) == text


def test_a_stream_without_an_end_is_refused():
    with pytest.raises(FileError, match="over the limit"):
        read_text(Path("/dev/zero"), MEGABYTE)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(FileError, match=r"gone\.csv: cannot read it: No such file"):
        read_text(tmp_path / "gone.csv")
