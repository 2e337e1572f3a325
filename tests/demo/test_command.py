"""What `seconder demo` says when it cannot go ahead."""

import socket

import pytest
from django.core.management import call_command
from django.core.management.base import CommandError

from seconder.demo import faults, running
from seconder.demo.faults import FAULTS
from tests.support.programs import free_port


@pytest.fixture(autouse=True)
def data_dir(settings, tmp_path):
    settings.DATA_DIR = tmp_path


def test_break_alone_lists_the_faults(capsys):
    call_command("demo", "break")
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()[2:]] == list(FAULTS)


def test_a_wrong_fault_lists_the_faults():
    with pytest.raises(CommandError, match=r"(?s)no fault .meteor.*leak.*bad-deploy.*slow.*lock.*bad-config"):
        call_command("demo", "break", "meteor")


@pytest.mark.parametrize("words", [("break", "leak"), ("mend",)])
def test_it_says_when_no_demo_is_running(words):
    with pytest.raises(CommandError, match="No demo is running"):
        call_command("demo", *words)


def test_a_taken_port_is_refused_before_the_folder_is_touched(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(CommandError, match="is taken"):
        call_command("demo", "--port", str(taken.getsockname()[1]))
    assert not any(tmp_path.iterdir())


def test_a_shop_that_never_starts_stops_the_demo(db, tmp_path, monkeypatch):
    signalled, said = [], []
    monkeypatch.setenv("PROMETHEUS_URL", "")  # so that the address which the demo sets is taken back
    monkeypatch.setattr(faults, "WAIT_S", 0)
    monkeypatch.setattr(running.serving, "serve", lambda host, port, on_ready, also: on_ready("unused"))
    monkeypatch.setattr(running.signal, "raise_signal", signalled.append)
    with pytest.raises(CommandError, match="the shop to start"):
        running.run(tmp_path, free_port(), program="seconder", say=said.append)
    assert (signalled, said) == ([running.signal.SIGTERM], [])
