"""A disk that really fills: a small tmpfs, which only a sandbox sees."""

import subprocess
import sys
from pathlib import Path

from tests.support.programs import need


def sandbox():
    """Without its capabilities, even root is bound by a file's mode."""
    return [need("bwrap"), "--dev-bind", "/", "/", "--cap-drop", "ALL", "--die-with-parent"]


def run_with_small_data_folder(module, folder, size):
    """Runs `module` with `folder` as its argument, where `folder / "data"` holds `size` bytes. It must succeed."""
    (folder / "data").mkdir()
    disk = ["--unshare-pid", "--proc", "/proc", "--size", str(size), "--tmpfs", folder / "data"]
    done = subprocess.run(
        [*sandbox(), *disk, sys.executable, "-m", module, folder],
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert done.returncode == 0, done.stdout + done.stderr
