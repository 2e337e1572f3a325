import json
import os
import subprocess
import sys

import pytest

from integrations.executors import rlimits


@pytest.mark.parametrize(
    ("argv", "status", "said"),
    [
        (["/bin/sh", "-c", "ulimit -n; exit 3"], 3, "64\n"),
        (["/bin/sh", "-c", "kill -TERM $$"], 143, ""),
        (["/no/such/program"], 126, ""),
    ],
)
def test_it_ends_as_a_shell_would_report_its_program(argv, status, said):
    orders = json.dumps([os.getpid(), {"RLIMIT_NOFILE": 64}, []])
    done = subprocess.run(
        [sys.executable, "-P", rlimits.__file__, orders, *argv], capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (status, said)
