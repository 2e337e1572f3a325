import gzip
import lzma

import pytest

from integrations.errors import IntegrationError
from integrations.logs import blocks, search
from integrations.logs.reading import read
from integrations.logs.scan import Filter, Report
from tests.integrations.logs.samples import line, numbered, texts

pytestmark = pytest.mark.usefixtures("tiny_blocks")

LINES = [line(n, f"Größe {'🙂' * (n % 7)} {n}") for n in range(200)]
TEXT = "".join(f"{each}\n" for each in LINES)
SAVED = {
    "crlf": TEXT.replace("\n", "\r\n").encode(),
    "no last newline": TEXT.rstrip().encode(),
    "utf-8 mark": TEXT.encode("utf-8-sig"),
    "utf-16": TEXT.encode("utf-16"),
    "utf-16 unmarked": TEXT.encode("utf-16-le"),
    "utf-16 big-endian": TEXT.encode("utf-16-be"),
    "truncated in place": b"\0" * 5000 + TEXT.encode(),
    "coloured": TEXT.replace("INFO", "\x1b[1;32mINFO\x1b[0m").encode(),
    "gzip": gzip.compress(TEXT.encode()),
    "gzip of utf-16": gzip.compress(TEXT.encode("utf-16")),
    "gzip in two members": gzip.compress(TEXT.encode()[:999])
    + gzip.compress(TEXT.encode()[999:])
    + b"\0" * 9,
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_every_way_of_saving_reads_the_same(write, content):
    result = search(write(content), query="info GRÖßE", limit=1000)
    assert [entry.text for entry in result.entries] == LINES[::-1]
    assert result.left_out == []


def test_bad_bytes_are_replaced_and_the_rest_is_found(write):
    source = write(b"caf\xe9 \xff\xfe closed\n")
    assert (
        texts(source, query="closed") == texts(source, query="caf\ufffd") == ["caf\ufffd \ufffd\ufffd closed"]
    )


def test_an_empty_file_has_no_entries(write):
    assert texts(write(b"")) == []


def test_an_endless_line_is_read_to_a_limit_that_is_stated(write, monkeypatch):
    monkeypatch.setattr(blocks, "MAX_LINE_BYTES", 1000)
    huge = line(1, "blob " + "x" * 50_000)
    result = search(write([line(0, "before"), huge, line(2, "after")]))
    assert [entry.text[28:37] for entry in result.entries] == ["INFO afte", "INFO blob", "INFO befo"]
    assert len(result.entries[1].text) < 1000 + blocks.BLOCK_BYTES
    assert result.left_out == ["app.log: a line was read only to its first 1,000 bytes."]


@pytest.mark.parametrize("damage", [lambda packed: packed[:-300], lambda packed: packed + b"junk"])
def test_a_damaged_archive_gives_what_it_can(write, damage):
    result = search(write(damage(SAVED["gzip"])), limit=1000)
    assert result.entries[-1].text == LINES[0]
    assert "damaged" in result.left_out[0]


def test_unpacking_is_bounded(write, monkeypatch):
    monkeypatch.setattr(blocks, "MAX_UNPACKED_BYTES", 2048)
    result = search(write(SAVED["gzip"]), limit=1000)
    assert 0 < len(result.entries) < 50
    assert result.left_out == ["app.log: only its first 2,048 bytes were unpacked."]


@pytest.mark.parametrize(
    ("content", "why"), [(lzma.compress(b"a"), "xz format"), (b"\x1f\x8bjunk", "damaged")]
)
def test_a_file_that_is_not_text_is_refused(write, content, why):
    with pytest.raises(IntegrationError, match=why):
        search(write(content))


def test_truncation_during_a_search_is_reported(write):
    report = Report()
    records = read(write(numbered(0, 200)), Filter(), report)
    next(records)
    write("")
    assert len(list(records)) < 199
    assert report.left_out() == ["app.log was not read to its start: it was truncated while being read."]
