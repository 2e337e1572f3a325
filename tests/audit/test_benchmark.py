import subprocess
import sys


def test_the_benchmark_fills_a_log_that_verifies(pytestconfig):
    code = "from benchmarks.audit_log import measure; print(*measure(1000, rounds=1))"
    output = subprocess.check_output([sys.executable, "-c", code], cwd=pytestconfig.rootpath, text=True)
    assert output.count("Verifying 1,000 entries") == 3
