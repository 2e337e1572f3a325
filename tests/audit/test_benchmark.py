import subprocess
import sys

import pytest


@pytest.mark.no_cover
def test_the_benchmark_fills_a_log_that_verifies_and_lists(pytestconfig):
    command = [sys.executable, "-m", "benchmarks.audit_log", "--entries", "200"]
    output = subprocess.check_output(command, cwd=pytestconfig.rootpath, text=True)
    assert "Verify against all 200" in output
    assert output.count("queries  200") == output.count("queries") > 10
