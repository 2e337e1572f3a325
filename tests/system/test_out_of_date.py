"""What pages and commands say when the data folder is full or read-only, or the scheduler has stopped."""

import os
import signal
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.browser import BROWSERS, Visitor, chromium
from tests.support.disks import run_with_small_data_folder, sandbox
from tests.support.programs import free_port, need
from tests.support.stack import PASSWORD, Stack
from tests.system.test_full_disk import DISK_BYTES, fill

pytestmark = pytest.mark.system


def test_open_pages_and_new_ones_say_that_they_are_out_of_date(tmp_path):
    need(*BROWSERS)
    run_with_small_data_folder("tests.system.test_out_of_date", tmp_path, DISK_BYTES)


def watch(stack, visitor):
    banner = visitor.page.locator("#stale")

    def shows(cause):
        for look in (lambda: None, visitor.page.reload):
            look()
            expect(banner).to_contain_text("What you see may be out of date.")
            expect(banner).to_contain_text(cause)

    expect(banner).to_have_text("")
    fill(stack.data_dir / "ballast")
    shows("disk is full")
    visitor.survey("disk-full")
    assert stack.run("backup", "while-running.zip").returncode == 0
    (stack.data_dir / "ballast").unlink()
    expect(banner).to_have_text("")

    stack.data_dir.chmod(0o500)
    shows("read-only")
    stack.data_dir.chmod(0o700)
    expect(banner).to_have_text("")

    os.kill(scheduler := stack.child("scheduler"), signal.SIGSTOP)
    try:
        shows("Last updated")
        visitor.inspect("no-scheduler")
    finally:
        os.kill(scheduler, signal.SIGCONT)
    expect(banner).to_have_text("")
    assert "Traceback" not in stack.output


@pytest.fixture(scope="module")
def read_only(tmp_path_factory):
    stack = Stack(tmp_path_factory.mktemp("read-only"))
    stack.add_user("erin", "engineer")
    stack.program = [*sandbox(), "--ro-bind", stack.data_dir, stack.data_dir, *stack.program]
    return stack


@pytest.mark.parametrize(
    "words", ["up --port {port}", "token erin", "doctor", "demo --port {port}", "migrate"]
)
def test_a_read_only_folder_gets_a_message(read_only, words):
    done = read_only.run(*words.format(port=free_port()).split())
    assert done.returncode == 1
    assert "read-only" in (done.stdout + done.stderr).lower()
    assert "Traceback" not in done.stderr


if __name__ == "__main__":
    with Stack(Path(sys.argv[1])) as stack, chromium() as browser:
        stack.start().add_user("erin", "engineer")
        visitor = Visitor(browser, stack.url)
        visitor.sign_in("erin", PASSWORD)
        watch(stack, visitor)
        stack.stop()
        fill(stack.data_dir / "ballast")
        stopped = stack.run("backup", "while-stopped.zip")
        assert stopped.returncode == 0, stopped.stderr
