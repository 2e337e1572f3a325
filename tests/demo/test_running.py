"""The real `seconder demo`: its faults, cured or not by signed proposals, and how it ends."""

import os
import shutil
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


def cause(demo, service):
    """The first cause in the finding of the service's open incident."""
    (incident,) = open_incidents(demo, service)
    path = f"incidents/{incident['id']}/finding/"
    return eventually(lambda: demo.api("oncall").get(path).json()["ranking"], "the finding")["causes"][0]


def waiting(demo, service):
    """The proposal that the agent made unasked."""
    path = f"proposals/?status=pending&service={service}"
    (proposal,) = eventually(lambda: demo.api("oncall").get(path).json()["results"], "a proposal")
    return proposal


def signed_restart(demo, service):
    asked = {"action": "restart_service", "arguments": {"name": service}, "reason": "It is failing."}
    return signed(demo, demo.api("oncall").post("proposals/", json=asked).raise_for_status().json())


def signed(demo, proposal):
    """Returns the proposal as it ended."""
    service = proposal["arguments"]["name"]
    before = demo.pid(service)
    path = f"proposals/{proposal['id']}/"
    signature = {"rationale": "The evidence supports it.", "digest": proposal["digest"]}
    demo.api("approver").post(f"{path}approve/", json=signature).raise_for_status()

    def ended():
        now = demo.api("oncall").get(path).json()
        return now["status"] not in ("approved", "running") and now

    outcome = eventually(ended, "the run to end")
    assert demo.pid(service) != before, outcome["outcome"]
    return outcome


def test_a_restart_cures_the_leak_each_time(demo):
    assert cause(demo, "inventory")["service"] == "inventory"
    assert "Cure that first" in demo.run("demo", "break", "slow").stderr
    assert signed(demo, waiting(demo, "inventory"))["status"] == "succeeded"
    assert "INC-005 is still open" in demo.run("demo", "break", "leak").stdout
    assert status(demo, "inventory") == "down"
    assert len(open_incidents(demo, "inventory")) == 1
    assert signed_restart(demo, "inventory")["status"] == "succeeded"
    eventually(lambda: status(demo, "storefront") == "operational")


def test_a_bad_deploy_ends_in_a_signed_rollback_that_helped(demo):
    assert "was opened" in demo.run("demo", "break", "bad-deploy").stdout
    proposal = waiting(demo, "checkout")
    assert proposal["action"] == "rollback_service"
    assert proposal["arguments"] == {"name": "checkout", "version": "2.3.0"}
    assert signed(demo, proposal)["status"] == "succeeded"
    path = f"proposals/{proposal['id']}/"
    assert eventually(lambda: demo.api("oncall").get(path).json()["effect"], "its effect") == "helped"


def test_a_slow_dependency_is_found_from_latency(demo):
    assert "was opened" in demo.run("demo", "break", "slow").stdout
    found = cause(demo, "storefront")
    assert (found["service"], found["kind"]) == ("payments", "latency")
    demo.run("demo", "mend", check=True)


def test_there_is_a_rota_and_a_runbook_with_a_plan(demo):
    rota = demo.api("oncall").post("tools/get_oncall_schedule/", json={"service": "checkout"})
    assert "secondary" in rota.raise_for_status().text
    assert "seconder-plan" in demo.api("oncall").get("runbooks/database-locked/").text


def test_an_incident_can_be_handed_to_whoever_else_is_on_the_rota(demo):
    api = demo.api("oncall")
    rota = api.post("tools/get_oncall_schedule/", json={"service": "checkout"}).json()["result"]
    (other,) = {shift["person"] for shift in rota["now"] + rota["next"]} - {"oncall"}
    api.post("incidents/INC-005/assign/", json={"user": other}).raise_for_status()


def test_an_upstream_fault_is_cured_only_at_its_cause(demo):
    assert "was opened" in from_outside(demo, "break", "lock").stdout
    assert cause(demo, "database")["service"] == "database"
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
    if ending == signal.SIGINT:  # with no Prometheus to be found
        elsewhere["PATH"] = str(tmp_path / "nothing")
    with running_demo(tmp_path, env=elsewhere) as demo:
        has_prometheus = bool(shutil.which("prometheus", path=demo.env["PATH"]))
        assert ("metrics:" in (demo.folder / "services.yaml").read_text()) == has_prometheus
        if has_prometheus:
            assert eventually(lambda: demo.get("prometheus", "/-/ready").is_success)
        assert "pool exhausted" in (demo.folder / "logs/inventory.log").read_text()
        assert f"ready at {demo.url} " in demo.output
        assert "open INC-005." in demo.output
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
