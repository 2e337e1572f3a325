"""Outside programs and ports for tests."""

import os
import shutil
import time

import pytest

from benchmarks.servers import free_port

__all__ = ["eventually", "free_port", "need", "system_tier_only"]

QUICK_PROGRAMS = ("bash", "bwrap", "openssl", "promtool", "ps", "touch")
in_system_tier = True  # conftest.py sets it for each test


def system_tier_only():
    """Keeps the quick tier quick."""
    if not in_system_tier:
        pytest.fail("This starts a server, a browser or Seconder itself, so mark it `pytest.mark.system`.")


def need(*names):
    """The path of the first of these programs that is installed. Missing skips the test, and fails it in CI."""
    if names[0] not in QUICK_PROGRAMS:
        system_tier_only()
    for name in names:
        if path := shutil.which(name):
            return path
    message = f"needs the program {names[0]}"
    if os.environ.get("CI"):
        pytest.fail(message)
    pytest.skip(message)


def eventually(probe, what="the condition", timeout=60):
    """Waits for `probe` to return something true, and returns it. The time-out only ends a failing test."""
    deadline = time.monotonic() + timeout
    while not (value := probe()):
        if time.monotonic() > deadline:
            pytest.fail(f"gave up waiting for {what}")
        time.sleep(0.05)
    return value
