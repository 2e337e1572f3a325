"""Real workers, and sources that never answer."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from tests.support.http import Reply, Server
from tests.support.programs import eventually
from tests.support.stack import Stack

pytestmark = pytest.mark.system

TOOLS = '''
import os, pathlib, time, urllib.request
from seconder.tools import Context, tool

@tool(side_effect="read")
def meet(folder: str, name: str) -> dict:
    """Returns only once three of these are running at the same time."""
    pathlib.Path(folder, name).touch()
    while len(os.listdir(folder)) < 3:
        time.sleep(0.01)
    return {"met": True}
'''
FETCH = '''
@tool(side_effect="read")
def fetch_{0}() -> dict:
    """Asks a server that Seconder cannot know of."""
    return {{"status": urllib.request.urlopen(os.environ["LOKI_URL"]).status}}

@tool(side_effect="read")
def through_{0}(ctx: Context) -> dict:
    """Calls another tool."""
    return ctx.call("search_service_logs", service="cart")
'''
POOL, SHARE = 7, 3
CART = {"service": "cart"}


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hung")
    (folder / "tools").mkdir()
    (folder / "tools/faults.py").write_text(TOOLS + "".join(map(FETCH.format, "abc")))
    with Server() as loki:
        (folder / "tools/labels.tool.yaml").write_text(
            f"{{description: Labels., side_effect: read, http: '{loki.url}/labels'}}"
        )
        env = {"LOKI_URL": loki.url, "AGENT_TOOL_TIMEOUT_S": "100", "AGENT_MAX_RETRIES": "0"}
        with Stack(folder, AGENT_TOOLS_DIR=str(folder / "tools"), no_proxy="127.0.0.1", **env) as stack:
            stack.start()
            stack.load_services({"name": "cart", "logs": {"loki": '{app="cart"}'}})
            stack.loki = loki
            stack.api("admin")
            yield stack


def call(stack, name, arguments):
    return stack.api("admin").post(f"tools/{name}/", json=arguments).json()


@contextmanager
def hanging(stack, calls, *, expected):
    """Makes the calls at once, and goes on when `expected` have reached the server. Afterwards all must end."""
    release, arrived = threading.Event(), []

    def hang(request):
        arrived.append(request)
        release.wait(200)
        return Reply(400)

    stack.loki.on("*", hang)
    [(before,)] = stack.sql("SELECT count(*) FROM agent_toolcall WHERE parent_id IS NULL")
    with ThreadPoolExecutor(len(calls)) as pool:
        answers = [pool.submit(call, stack, *one) for one in calls]
        try:
            made = "SELECT count(*) FROM agent_toolcall WHERE parent_id IS NULL"
            eventually(lambda: stack.sql(made) == [(before + len(calls),)], "every call to be made")
            eventually(lambda: len(arrived) >= expected, "the calls to hang")
            yield answers
            assert len(arrived) == expected
        finally:
            release.set()
    assert not {answer.result().get("code") for answer in answers} & {"source_busy", "no_worker", "timeout"}


def three_reads_run_together(stack, folder):
    with ThreadPoolExecutor(3) as pool:
        met = pool.map(lambda name: call(stack, "meet", {"folder": str(folder), "name": name}), "abc")
        return [one.get("result") for one in met] == [{"met": True}] * 3


@pytest.mark.parametrize(
    "calls",
    [
        [("fetch_a", {})] * 12,
        [("search_service_logs", CART), ("summarize_service_logs", CART), ("labels", {})] * 4,
    ],
    ids=["one tool", "several tools on one server"],
)
def test_a_hung_source_keeps_to_its_share_and_its_other_calls_run_later(stack, tmp_path, calls):
    with hanging(stack, calls, expected=SHARE):
        assert three_reads_run_together(stack, tmp_path)


def test_tools_that_call_a_hung_one_give_their_processes_back(stack, tmp_path):
    with hanging(stack, [(f"through_{name}", {}) for name in "abc"] * 3, expected=SHARE) as answers:
        eventually(lambda: sum(answer.done() for answer in answers) == 9 - SHARE, "the others to give up")
        assert all("still waiting" in answer.result()["detail"] for answer in answers if answer.done())
        assert three_reads_run_together(stack, tmp_path)


def test_diagnoses_that_hang_on_the_same_source_leave_room_for_another(stack, tmp_path):
    (tmp_path / "x").touch()
    (tmp_path / "y").touch()
    calls = [("search_service_logs", CART), ("rank_causes", CART)] * 4
    with hanging(stack, calls, expected=SHARE + 2):
        assert call(stack, "meet", {"folder": str(tmp_path), "name": "z"})["result"] == {"met": True}


def test_many_hung_sources_leave_a_process_for_seconders_own_data(stack):
    with hanging(stack, [(f"fetch_{name}", {}) for name in "abc"] * 3, expected=POOL - 1):
        assert call(stack, "list_services", {})["result"]["services"][0]["name"] == "cart"
