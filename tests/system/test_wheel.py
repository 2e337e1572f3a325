"""The wheel holds all that the product needs."""

import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import httpx
import pytest
from hatchling.builders.wheel import WheelBuilder

from tests.support.demo import Demo

pytestmark = [pytest.mark.system, pytest.mark.no_cover]

ROOT = Path(__file__).resolve().parents[2]


def test_it_runs_the_demo_from_another_folder(tmp_path):
    [wheel] = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    names = zipfile.ZipFile(wheel).namelist()
    for data in ("SKILL.md", "evals/cases/", "seconder/templates/base.html"):
        assert any(data in name for name in names), data
    # A new environment that borrows this one's dependencies, and not its link to the checkout.
    home = tmp_path / "venv"
    venv.create(home)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(home)}))
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(packages)
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    python = str(home / "bin" / Path(sys.executable).name)
    where = subprocess.check_output([python, "-I", "-c", "import audit; print(audit.__file__)"], text=True)
    assert where.startswith(str(home))

    with Demo(tmp_path, PYTHONPATH="") as demo:
        demo.program = [python, "-P", "-m", "seconder"]
        demo.start()
        assert "Sign in" in httpx.get(f"{demo.url}/login/", trust_env=False).text
        assert httpx.get(f"{demo.url}/static/seconder.css", trust_env=False).status_code == 200
        causes = demo.api("oncall").post("tools/rank_causes/", json={"incident_id": "INC-005"}).json()
        assert causes["result"]["causes"][0]["service"] == "inventory"
