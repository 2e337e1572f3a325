import json
import subprocess
import sys

import pytest


@pytest.mark.no_cover
def test_the_benchmark_counts_hits_and_misses(tmp_path, pytestconfig):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs/Disk.md").write_text("The disk is full.")
    (tmp_path / "docs/Mail.md").write_text("The mail queue is full.")
    pairs = [{"query": query, "runbook": "Disk.md"} for query in ("disk", "full queue", "mail", "zebra")]
    (tmp_path / "pairs.json").write_text(json.dumps(pairs))
    command = [sys.executable, "-m", "benchmarks.runbook_search", str(tmp_path)]
    output = subprocess.check_output(command, cwd=pytestconfig.rootpath, text=True)
    assert output.splitlines()[-1] == "First: 0.250  Top three: 0.500"
