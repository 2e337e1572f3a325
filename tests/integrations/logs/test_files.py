import gzip
import os

import pytest

from integrations.errors import IntegrationError
from integrations.logs import LogSource, blocks, check, files, search
from tests.integrations.logs.samples import at, line, numbered, texts


def packed(lines):
    return gzip.compress("\n".join(lines).encode())


@pytest.mark.parametrize(
    "names",
    [
        ("app.log.10.gz", "app.log.2", "app.log"),
        ("app.log-20240303.gz", "app.log-20240304", "app.log"),
        ("app-2024-03-03.log.gz", "app-2024-03-04.log", "app.log"),
    ],
)
@pytest.mark.parametrize("lines", [numbered(0, 3), ["one", "two", "three"]], ids=["stamped", "unstamped"])
def test_rotated_files_read_as_one_log(write, tmp_path, names, lines):
    for name, text in zip(names, lines, strict=True):
        source = write(packed([text]) if name.endswith(".gz") else [text], name)
        os.utime(tmp_path / name, (at(9).timestamp(),) * 2)
    assert texts(source) == lines[::-1]


def test_replicas_are_interleaved_by_time(write, tiny_blocks):
    write(numbered(0, 100)[::2], "a/app.log")
    assert texts(write(numbered(0, 100)[1::2], "b/app.log")) == numbered(0, 100)[::-1]


@pytest.mark.parametrize("options", [{"limit": 5}, {"since": at(15)}])
def test_an_archive_stays_packed_unless_it_is_needed(write, monkeypatch, options):
    monkeypatch.setattr(blocks.Blocks, "_unpacked", lambda *_: pytest.fail("it was unpacked"))
    write(packed(numbered(0, 10)), "app.log.1.gz")
    assert texts(write(numbered(10, 20)), **options) == numbered(15, 20)[::-1]


def test_links_count_once_and_pipes_are_passed_over(write, tmp_path):
    source = write(["hello"])
    (tmp_path / "current").symlink_to("app.log")
    (tmp_path / "dangling").symlink_to("gone")
    os.mkfifo(tmp_path / "pipe")
    result = search(source)
    assert [entry.text for entry in result.entries] == ["hello"]
    assert result.left_out == ["dangling could not be read: No such file or directory."]


def test_a_folder_name_is_not_taken_for_a_glob(write, tmp_path):
    write(["hello"], "ops [eu]/app.log")
    assert texts(LogSource.model_validate({"files": ["*.log"]}, context={"base": tmp_path / "ops [eu]"})) == [
        "hello"
    ]


@pytest.mark.parametrize("use", [search, check])
@pytest.mark.parametrize("pattern", ["*.log", "x" * 300 + "/a.log"], ids=["absent", "impossible"])
def test_no_matching_file_is_an_error(tmp_path, use, pattern):
    with pytest.raises(IntegrationError, match=r"No log file matches .*`logs.files`"):
        use(LogSource(files=[f"{tmp_path}/{pattern}"]))


def test_check_names_what_it_can_and_cannot_read(write, tmp_path):
    write(["hello"])
    write(b"BZh9...", "app.log.1.bz2")
    assert check(LogSource(files=[f"{tmp_path}/app*", "/nowhere/*"])) == (
        "Can read the file app.log. No file matches /nowhere/*. "
        "app.log.1.bz2 could not be read: it is in bzip2 format, and only text and gzip are read."
    )


def test_of_too_many_files_the_latest_are_read(write, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILES", 4)
    for n in range(6, 0, -1):
        source = write([line(-n, "hello")], f"app.log.{n}")
    result = search(source)
    assert result.searched == "Searched 4 files (app.log.1, app.log.2, app.log.3 and 1 more)."
    assert result.left_out == ["6 files match; only the 4 changed last were read."]


def test_notes_are_bounded(write):
    for n in range(30):
        write(b"BZh9...", f"app.log.{n}.bz2")
    left_out = search(write(["hello"])).left_out
    assert len(left_out) == 11
    assert "Notes like these that are not shown: 20." in left_out
