"""The data folder is full. The backup goes to the disk outside it."""

import errno
import os
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.disks import run_with_small_data_folder
from tests.support.stack import Stack

DISK_BYTES = 10_000_000


@pytest.mark.system
def test_a_backup_needs_no_room_in_the_data_folder(tmp_path):
    run_with_small_data_folder("tests.seconder.test_backup_of_a_full_disk", tmp_path, DISK_BYTES)

    for name in ("in-use", "stopped"):
        (tmp_path / name).mkdir()
        restored = Stack(tmp_path / name)
        restored.run("restore", f"../{name}.zip", check=True)
        assert restored.sql("SELECT username FROM accounts_user") == [("erin",)]


def back_up_when_full(stack, name):
    disk = os.statvfs(stack.folder)
    assert disk.f_blocks * disk.f_frsize < 2 * DISK_BYTES
    with (
        (stack.folder / "ballast").open("ab", buffering=0) as ballast,
        pytest.raises(OSError, match=os.strerror(errno.ENOSPC)),
    ):
        ballast.writelines([bytes(4096)] * (DISK_BYTES // 4000))
    done = stack.run("backup", name)
    assert (done.returncode, "not in the audit log" in done.stderr) == (0, True), done.stderr


if __name__ == "__main__":
    stack = Stack(Path(sys.argv[1]))
    stack.add_user("erin", "engineer")
    with closing(sqlite3.connect(stack.folder / "db.sqlite3")) as open_elsewhere:
        open_elsewhere.execute("SELECT * FROM accounts_user").fetchall()
        back_up_when_full(stack, "in-use.zip")
    back_up_when_full(stack, "stopped.zip")
