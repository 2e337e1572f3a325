import subprocess
import sys

import pytest

SCRIPT = """
import sys, django
django.setup()
import approvals.execution, seconder.doctor, seconder.urls
from agent.tools import registry
print("get_pods" in registry.tools, sorted({"lightkube", "mcp"} & sys.modules.keys()))
"""


@pytest.mark.system
def test_start_up_loads_neither_lightkube_nor_mcp(tmp_path):
    env = {"DJANGO_SETTINGS_MODULE": "seconder.settings", "SECONDER_DATA_DIR": str(tmp_path)}
    ran = subprocess.run([sys.executable, "-c", SCRIPT], env=env, capture_output=True, text=True, check=False)
    assert ran.stdout == "True []\n", ran.stderr
