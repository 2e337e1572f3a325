"""`seconder up` and its real workers, with faults."""

import os
import re
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.support.models import Fail, Say, ScriptedModel, call
from tests.support.programs import eventually
from tests.support.stack import Remote, Stack, still_alive
from tests.support.target import RATIONALE, Target

pytestmark = pytest.mark.system

TOOLS = '''
import os, pathlib, signal, time
from seconder.tools import tool

@tool(side_effect="read", timeout_s=2)
def hang(marks: str) -> dict:
    """Never returns, and ignores being asked to stop."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    with open(marks, "a") as file:
        print(os.getpid(), file=file)
    time.sleep(3600)

@tool(side_effect="read")
def flaky(marks: str) -> dict:
    """Fails twice."""
    with open(marks, "a") as file:
        print("tried", file=file)
    if len(pathlib.Path(marks).read_text().split()) < 3:
        raise ConnectionError("refused")
    return {"fine": True}

@tool(side_effect="read")
def meet(folder: str, name: str) -> dict:
    """Returns only once three of these are running at the same time."""
    pathlib.Path(folder, name).touch()
    while len(os.listdir(folder)) < 3:
        time.sleep(0.01)
    return {"met": True}
'''
NAMES = ("raced", "survivor", "modelless", "interrupted", "finishing")


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    folder = tmp_path_factory.mktemp("up")
    (folder / "tools").mkdir()
    (folder / "tools" / "faults.py").write_text(TOOLS)
    (folder / "agent.py").write_text("raise SystemExit('a stray file was imported')")
    model = ScriptedModel()
    env = {"AGENT_MODEL": "openai:scripted", "AGENT_MODEL_URL": model.url, "AGENT_RETRY_BACKOFF_S": "0.05"}
    with Stack(folder, measured=True, AGENT_TOOLS_DIR=str(folder / "tools"), **env) as stack:
        stack.start()
        stack.first_output, stack.model = stack.output, model
        stack.targets = {name: Target(folder, name) for name in NAMES}
        slow = stack.targets["interrupted"]
        slow.entry["restart"]["command"] = ["sh", "-c", 'echo run >> "$0"; sleep 5', str(slow.runs)]
        held = stack.targets["finishing"]
        script = 'echo run >> "$0"; until test -e "$1"; do sleep 0.1; done'
        held.entry["restart"]["command"] = ["sh", "-c", script, str(held.runs), str(held.healthy)]
        stack.load_services(*({"name": name, **target.entry} for name, target in stack.targets.items()))
        stack.add_user("erin", "engineer")
        yield stack
    model.close()


@pytest.fixture
def stack(world):
    world.model.script.clear()
    world.model.otherwise = Say("Done.")
    return world


def proposed_in_chat(stack, name):
    stack.model.will(call("get_service_status", name=name), call("restart_service", name=name))
    chat = Remote(stack.api("erin")).send(f"Restart {name}")
    return chat, chat.until("waiting_approval")["tool_calls"][-1]["proposal"]


def approve(stack, number):
    api = stack.api("admin")
    digest = api.get(f"proposals/{number}/").json()["digest"]
    return api.post(f"proposals/{number}/approve/", json={"rationale": RATIONALE, "digest": digest})


def kill(pids):
    for pid in still_alive(pids):
        os.kill(pid, signal.SIGKILL)


def test_the_first_run_makes_one_user_and_says_how_to_load_services(stack):
    assert re.search(r"^  admin  \S{19}$", stack.first_output, re.MULTILINE)
    assert "seconder load services" in stack.first_output
    assert f"ready at {stack.url}" in stack.first_output
    assert " | " not in stack.first_output  # no child had anything to complain of
    roles = stack.sql("SELECT is_admin, is_engineer, is_approver FROM accounts_user WHERE username = 'admin'")
    assert roles == [(1, 1, 1)]
    assert httpx.get(f"{stack.url}/readyz", trust_env=False).json()["status"] == "ok"


def test_a_taken_port_gets_one_clear_line(stack):
    second = stack.run("up", "--port", str(stack.port))
    assert second.returncode == 1
    assert f"Port {stack.port} is taken" in second.stderr
    assert len(second.stderr.splitlines()) == 1


def test_a_hung_tool_is_killed_and_ran_once(stack, tmp_path):
    marks = tmp_path / "marks"
    stack.model.will(call("hang", marks=str(marks)))
    [hung] = Remote(stack.api("erin")).send("Go").until("idle")["tool_calls"]
    assert hung["code"] == "timeout"
    assert "AGENT_TOOL_TIMEOUT_S" in stack.model.tool_results()[0]["error"]
    eventually(lambda: not still_alive(map(int, marks.read_text().split())), "the hung process to be killed")
    assert stack.api("erin").post("tools/list_services/").status_code == 200
    assert len(marks.read_text().split()) == 1


def test_a_passing_error_is_retried_through_the_broker(stack, tmp_path):
    answer = stack.api("erin").post("tools/flaky/", json={"marks": str(tmp_path / "marks")})
    assert answer.json()["result"] == {"fine": True}
    assert (tmp_path / "marks").read_text().split() == ["tried"] * 3


def test_reads_asked_for_together_run_together(stack, tmp_path):
    stack.model.will(Say(calls=[("meet", {"folder": str(tmp_path), "name": name}) for name in "abc"]))
    calls = Remote(stack.api("erin")).send("Go").until("idle")["tool_calls"]
    assert [one["result"] for one in calls] == [{"met": True}] * 3


def test_twenty_simultaneous_approvals_run_one_restart(stack):
    chat, number = proposed_in_chat(stack, "raced")
    stack.api("admin")
    with ThreadPoolExecutor(20) as pool:
        statuses = sorted(pool.map(lambda _: approve(stack, number).status_code, range(20)))
    assert statuses == [200] + [409] * 19
    assert [message["text"] for message in chat.until("idle")["messages"]] == ["Restart raced", "Done."]
    assert stack.targets["raced"].restarts == 1


def test_signing_works_with_the_model_down(stack):
    chat, number = proposed_in_chat(stack, "modelless")
    stack.model.otherwise = Fail(503)
    assert approve(stack, number).status_code == 200
    last = chat.until("idle")["messages"][-1]
    assert stack.targets["modelless"].restarts == 1
    assert "operational" in last["text"]
    assert "took over" in last["notice"]


def test_dead_workers_are_restarted_a_turn_carries_on_and_a_write_does_not(stack):
    executing, number = proposed_in_chat(stack, "interrupted")
    release = threading.Event()
    stack.model.will(call("list_services"), Say("Half an answer", pause=release), "Carried on.")
    talking = Remote(stack.api("erin")).send("Go")
    eventually(lambda: len(stack.model.script) == 1, "the model to be in the middle of its answer")
    stack.model.script.clear()
    stack.model.otherwise = Say("Carried on.")
    approve(stack, number)
    eventually(lambda: stack.targets["interrupted"].restarts, "the restart to begin")

    kill(stack.family(stack.child("worker actions")) | {stack.child("worker agent")})
    release.set()

    state = talking.until("idle")
    assert [message["text"] for message in state["messages"]] == ["Go", "Carried on."]
    assert len(state["tool_calls"]) == 1
    assert executing.until("idle")["tool_calls"][-1]["result"]["status"] == "unknown"
    assert stack.targets["interrupted"].restarts == 1
    assert "actions | Stopped unexpectedly" in stack.output


def test_a_pending_proposal_survives_a_restart_of_every_process(stack):
    chat, number = proposed_in_chat(stack, "survivor")
    family = stack.family()
    stack.process.kill()
    kill(family)
    stack.process.wait()
    stack.start()
    assert "first user" not in stack.output
    assert chat.state["status"] == "waiting_approval"
    assert approve(stack, number).status_code == 200
    assert chat.until("idle")["tool_calls"][-1]["result"]["status"] == "succeeded"
    assert stack.model.tool_results()[-1]["status"] == "succeeded"
    assert stack.targets["survivor"].restarts == 1
    assert stack.run("audit", "verify").returncode == 0


def test_ctrl_c_lets_an_operation_finish_ends_streams_and_leaves_no_process(stack):
    _, number = proposed_in_chat(stack, "finishing")
    approve(stack, number)
    eventually(lambda: stack.targets["finishing"].restarts, "the restart to begin")
    family = stack.family()
    assert len(family) > 6
    with stack.browser("erin") as browser:
        address = re.search(r'data-live="([^"]+)"', browser.get("/").text)[1]
        with browser.stream("GET", address) as stream:
            assert stream.status_code == 200
            os.killpg(stack.process.pid, signal.SIGINT)
            eventually(lambda: not stack.child("web"), "the web process to end")
    stack.targets["finishing"].healthy.touch()
    assert stack.process.wait(120) == 0
    assert not still_alive(family)
    assert stack.sql(f"SELECT status FROM approvals_proposal WHERE id = {number}") == [("succeeded",)]
    complaints = [line for line in stack.output.splitlines() if " | " in line or "Traceback" in line]
    # Only a worker that an earlier test killed may be missed.
    lost = [re.search(r"lost its worker, .*:(\d+)$", line) for line in complaints]
    assert all(worker and int(worker[1]) not in family for worker in lost), complaints
