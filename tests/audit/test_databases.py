"""Real processes, on SQLite and on a real PostgreSQL."""

import json
from itertools import groupby

import pytest

from tests.audit import outsider
from tests.audit.support import Installation

pytestmark = pytest.mark.system


@pytest.mark.no_cover
def test_ten_thousand_entries_from_concurrent_writers_verify_clean(installation, request):
    installation.run("migrate", check=True)
    writers = [installation.python("-m", "tests.audit.writer", name, "4", "1250") for name in "ab"]
    for writer in writers:
        request.addfinalizer(writer.kill)
        assert writer.stdout.readline() == "ready\n"
    for writer in writers:
        writer.stdin.write("go\n")
        writer.stdin.flush()
    installation.run("audit", "checkpoint", check=True)  # while they write
    for writer in writers:
        assert (writer.communicate(timeout=600)[0], writer.returncode) == ("", 0)

    assert "The chain is intact: 10,002 entries" in installation.run("audit", "verify", check=True).stdout
    entries = [json.loads(line) for line in installation.run("audit", "export").stdout.splitlines()]
    outsider.check_chain(entries)
    entries = [entry for entry in entries if entry["event"] == "test.written"]
    assert len({(entry["actor"], entry["data"]["number"]) for entry in entries}) == 10_000
    assert len(list(groupby(entry["actor"][0] for entry in entries))) > 2  # the processes did take turns


def test_triggers_tampering_and_filters_on_postgresql(postgres, tmp_path, request):
    """Django serves one database in a process, so these run in another."""
    files = [f"tests/audit/test_{name}.py" for name in ("triggers", "verification", "recording", "filters")]
    options = [
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        "--ds=tests.settings",
        f"--basetemp={tmp_path}/inner",
    ]
    inner = Installation(tmp_path).python(*options, *files, TEST_DATABASE_URL=postgres.database())
    request.addfinalizer(inner.kill)
    output = inner.communicate(timeout=600)[0]
    assert inner.returncode == 0, output
    assert "PostgreSQL cannot store this" in output  # the skips show which database it was
