"""The real `seconder demo`: its faults, cured or not by signed restarts, and how it ends."""

import os
import signal
from importlib.util import find_spec

import pytest

from seconder.demo import folder
from tests.support.demo import running_demo
from tests.support.programs import eventually, free_port, need
from tests.support.stack import still_alive

pytestmark = pytest.mark.system


@pytest.fixture(scope="module")
def demo():
    need("ps")
    with running_demo(measured=True) as running:
        yield running
        family = running.family()
    # It was stopped by SIGTERM. Checked here, to save starting another for that.
    assert running.process.returncode == 0
    assert not still_alive(family)


def from_outside(demo, *words):
    """`seconder demo …` with the settings that the demo was started with, not its own."""
    return demo.run("demo", *words, env={"SECONDER_DATA_DIR": str(demo.data_dir)})


def status(demo, service):
    return demo.api("oncall").get(f"services/{service}/").json()["status"]


def open_incidents(demo, service):
    return demo.api("oncall").get(f"incidents/?status=open&service={service}").json()["results"]


def signed_restart(demo, service):
    """Returns the proposal as it ended."""
    before = demo.pid(service)
    asked = {"action": "restart_service", "arguments": {"name": service}, "reason": "It is failing."}
    proposal = demo.api("oncall").post("proposals/", json=asked).raise_for_status().json()
    path = f"proposals/{proposal['id']}/"
    signature = {"rationale": "The evidence supports it.", "digest": proposal["digest"]}
    demo.api("approver").post(f"{path}approve/", json=signature).raise_for_status()

    def ended():
        now = demo.api("oncall").get(path).json()
        return now["status"] not in ("approved", "running") and now

    outcome = eventually(ended, "the restart to end")
    assert demo.pid(service) != before, outcome["outcome"]
    return outcome


def test_a_restart_cures_the_leak_each_time(demo):
    assert signed_restart(demo, "inventory")["status"] == "succeeded"
    assert "INC-005 is still open" in demo.run("demo", "break", "leak").stdout
    assert status(demo, "inventory") == "down"
    assert len(open_incidents(demo, "inventory")) == 1
    assert signed_restart(demo, "inventory")["status"] == "succeeded"
    eventually(lambda: status(demo, "storefront") == "operational")


def test_an_upstream_fault_is_cured_only_at_its_cause(demo):
    signed_restart(demo, "inventory")
    assert "was opened" in from_outside(demo, "break", "lock").stdout
    (incident,) = open_incidents(demo, "checkout")
    assert "2 of 2 test orders failed" in incident["summary"]
    assert "database" not in incident["title"] + incident["summary"]
    assert "did not help" in signed_restart(demo, "checkout")["outcome"]
    assert signed_restart(demo, "database")["status"] == "succeeded"
    eventually(lambda: status(demo, "checkout") == "operational")


def test_a_bad_file_needs_mending(demo):
    demo.run("demo", "break", "bad-config", check=True)
    assert len(open_incidents(demo, "payments")) == 1
    assert "did not help" in signed_restart(demo, "payments")["outcome"]
    demo.run("demo", "mend", check=True)
    eventually(lambda: status(demo, "payments") == "operational")


def test_storefront_is_restarted_over_http(demo):
    assert "answered HTTP 202" in signed_restart(demo, "storefront")["outcome"]


def test_a_second_demo_leaves_the_first_alone(demo):
    second = from_outside(demo, "--port", str(free_port()))
    assert second.returncode == 1
    assert "already running" in second.stderr
    assert demo.run("audit", "verify").returncode == 0


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=lambda s: s.name)
def test_it_opens_afresh_on_a_live_incident_and_leaves_no_process(tmp_path, ending):
    need("ps")
    (tmp_path / "data").mkdir()
    os.close(folder.claim(tmp_path / "data/demo"))
    (tmp_path / "data/demo/db.sqlite3").write_text("the last run's")
    (tmp_path / ".env").write_text(
        f"REDIS_URL=redis://127.0.0.1:{free_port()}\nSECONDER_URL=https://localhost\n"
    )
    # Without its driver, naming PostgreSQL stops every command before it starts.
    elsewhere = {"DATABASE_URL": f"postgresql://127.0.0.1:{free_port()}/real"} if find_spec("psycopg") else {}
    with running_demo(tmp_path, env=elsewhere) as demo:
        assert "pool exhausted" in (demo.folder / "logs/inventory.log").read_text()
        assert f"ready at {demo.url} " in demo.output
        assert '"Investigate INC-005"' in demo.output
        assert " REDIS_URL= SECONDER_URL= SECONDER_DATA_DIR=" in demo.output
        assert len(set(demo.passwords.values())) == 3
        (tmp_path / ".env").unlink()
        demo.env["DATABASE_URL"] = ""
        assert status(demo, "inventory") == "down"
        assert not (tmp_path / "data/db.sqlite3").exists()

        family = demo.family()
        assert demo.pid("database") in family
        demo.process.send_signal(ending)
        if ending == signal.SIGKILL:
            eventually(lambda: not still_alive(family), "every process to end")
        else:
            assert demo.process.wait(60) == 0
            assert not still_alive(family)
        assert not folder.in_use(demo.folder)
        assert "Traceback" not in demo.output
