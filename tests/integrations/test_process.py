import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from integrations import process
from integrations.errors import IntegrationError
from tests.support.programs import eventually


def sh(script, timeout_s=30, **options):
    return process.run(["sh", "-c", script], timeout_s=timeout_s, **options)


def test_it_returns_both_streams_and_the_status():
    assert sh("echo out; echo err >&2; exit 3") == process.Finished(3, "out\n", "err\n", False, False)


def test_no_shell_reads_the_arguments():
    assert process.run(["echo", "$HOME; `id` *"], timeout_s=30).stdout == "$HOME; `id` *\n"


def test_the_environment_is_clean(monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "secret")
    lines = process.run(["env"], timeout_s=30, env={"EXTRA": "1"}).stdout.splitlines()
    assert {line.split("=")[0] for line in lines} - {"HOME", "LANG"} == {"PATH", "EXTRA"}


def test_input_larger_than_a_pipe_arrives_or_may_be_ignored():
    assert sh("wc -c", stdin="x" * 500_000).stdout.strip() == "500000"
    assert sh("true", stdin=b"x" * 500_000).exit_code == 0


def test_long_output_keeps_its_start_and_end():
    finished = sh("printf start; head -c 5000000 /dev/zero; printf 'end!!'", max_output=10)
    assert (finished.stdout, finished.cut) == ("start\n[5000000 bytes left out]\nend!!", True)


def test_bad_bytes_become_storable_text():
    assert sh(r"printf 'a\377\000'").stdout == "a\ufffd\ufffd"


def test_a_signal_is_named():
    assert sh("kill -9 $$").ending == "was ended by signal 9"


def test_the_time_limit_kills_the_whole_group_even_if_it_ignores_sigterm(tmp_path, monkeypatch):
    monkeypatch.setattr(process, "GRACE_S", 0.1)
    os.mkfifo(tmp_path / "alive")
    alive = os.open(tmp_path / "alive", os.O_RDONLY | os.O_NONBLOCK)
    finished = sh("trap '' TERM; sleep 600 >alive & echo started; wait", timeout_s=0.5, cwd=tmp_path)
    assert (finished.exit_code, finished.timed_out, finished.stdout) == (None, True, "started\n")
    os.set_blocking(alive, True)
    with os.fdopen(alive) as pipe:
        assert pipe.read() == ""  # ends only when the background sleep is dead


def test_a_daemon_keeps_writing_after_its_starter_and_the_worker_have_gone(tmp_path):
    daemon = (
        "while head -c 200000 /dev/zero && echo log >&2; do echo >>beats; sleep 0.02; done & echo $! >pid"
    )
    worker = (
        f"from integrations.process import run; print(run(['sh', '-c', {daemon!r}], timeout_s=30).exit_code)"
    )
    env = {**os.environ, "PYTHONPATH": str(Path(process.__file__).parents[1])}
    beats = tmp_path / "beats"
    beats.touch()
    printed = subprocess.check_output([sys.executable, "-c", worker], cwd=tmp_path, env=env, text=True)
    try:
        assert printed == "0\n"
        before = beats.stat().st_size
        eventually(lambda: beats.stat().st_size > before + 5, "the daemon to go on", timeout=20)
    finally:
        os.kill(int((tmp_path / "pid").read_text()), signal.SIGKILL)


@pytest.mark.parametrize(
    ("argv", "folder", "message"),
    [
        (["no-such-program"], ".", "not on the PATH"),
        (["./plain"], ".", r"chmod \+x"),
        (["./headless"], ".", "#! line"),
        (["true"], "gone", "does not exist"),
        (["echo", "a\0b"], ".", "cannot be passed on"),
    ],
)
def test_what_cannot_start_says_why(tmp_path, argv, folder, message):
    (tmp_path / "plain").touch()
    (tmp_path / "headless").write_text("echo hi")
    (tmp_path / "headless").chmod(0o755)
    with pytest.raises(IntegrationError, match=message):
        process.run(argv, timeout_s=30, cwd=tmp_path / folder)
