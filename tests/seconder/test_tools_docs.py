"""The examples in docs/tools.md, as they stand there, on a real `seconder up`."""

import json
import re
import shlex
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from playwright.sync_api import expect

from agent.tools import registry
from tests.support.browser import DESKTOP, PHONE, Visitor, chromium
from tests.support.programs import eventually
from tests.support.stack import PASSWORD, Stack
from tests.support.target import RATIONALE

pytestmark = pytest.mark.system

PAGE = (Path(__file__).parents[2] / "docs" / "tools.md").read_text()
FILES = dict(re.findall(r"Save this as\s`(\S+)`[^`]*```\w+\n(.*?)```", PAGE, re.DOTALL))
COMMANDS = [line for block in re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL) for line in block.splitlines()]
SCARCE = """
from seconder.tools import tool

@tool(side_effect="read", rate_limit={"per_user": 3})
def scarce(): "Three a minute."
"""


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    folder = tmp_path_factory.mktemp("docs")
    tools = folder / "tools"
    tools.mkdir()
    for name, text in {**FILES, "scarce.py": SCARCE}.items():
        (tools / name).write_text(text)
    env = {"AGENT_TOOLS_DIR": tools, "AGENT_POLICY_FILE": tools / "policy.yaml", "CACHE_DIR": folder}
    with Stack(folder, **{name: str(path) for name, path in env.items()}) as stack:
        stack.start()
        stack.load_services({"name": "inventory"}, {"name": "database"}, {"name": "payments"})
        stack.add_user("erin", "engineer", "admin")
        yield stack


def test_every_example_is_found_and_every_built_in_tool_listed():
    assert len(FILES) == len(re.findall(r"```(?:python|yaml)", PAGE)) == 4
    table = PAGE.partition("## Built-in tools")[2].partition("##")[0]
    assert set(re.findall(r"`(\w+)`", table)) == set(registry.tools)


def test_the_read_and_the_other_commands(stack):
    done = [stack.run(*shlex.split(command)[1:]) for command in COMMANDS]
    assert [one.returncode for one in done] == [0] * 4, [one.stdout + one.stderr for one in done]
    called, listed, pinned, doctor = (one.stdout for one in done)
    assert json.loads(called)["total"] == shutil.disk_usage("/").total
    assert 'disk_usage(path: string = "/")\n    read, unpinned' in listed
    assert re.search(r"^clear_cache [0-9a-f]{64} pinned$", pinned, re.MULTILINE)
    assert "ok    worker tools" in doctor
    assert "unpinned" not in doctor


def test_the_write(stack):
    cached = stack.scratch / "inventory" / "a.cache"
    cached.parent.mkdir()
    cached.touch()
    erin, wanted = stack.api("erin"), {"service": "inventory"}
    assert erin.post("tools/clear_cache/", json=wanted).json()["code"] == "tool_not_offered"
    made = erin.post(
        "proposals/", json={"action": "clear_cache", "arguments": wanted, "reason": "Stale."}
    ).json()
    url, signature = f"proposals/{made['id']}/", {"rationale": RATIONALE, "digest": made["digest"]}
    assert erin.post(f"{url}approve/", json=signature).status_code == 403
    assert cached.exists()
    assert stack.api("admin").post(f"{url}approve/", json=signature).status_code == 200
    eventually(lambda: erin.get(url).json()["status"] not in ("approved", "running"), "the write to end")
    ended = erin.get(url).json()
    assert (ended["status"], ended["output"], cached.exists()) == ("succeeded", '{"deleted":1}', False)


def test_the_yaml_tool_and_the_policy(stack):
    erin = stack.api("erin")
    counted = erin.post("tools/count_lines/", json={"file": "disk.py"}).json()["result"]["output"]
    assert counted.split() == [str(len(FILES["disk.py"].splitlines())), "disk.py"]
    assert (
        erin.post("tools/search_service_logs/", json={"service": "payments"}).json()["code"]
        == "approval_required"
    )
    restart = {"action": "restart_service", "arguments": {"name": "database"}}
    assert "Ask the DBAs" in erin.post("tools/check_action/", json=restart).text


def test_simultaneous_calls_do_not_slip_past_a_rate_limit_that_other_processes_share(stack):
    erin = stack.api("erin")
    with ThreadPoolExecutor(10) as pool:
        statuses = sorted(pool.map(lambda _: erin.post("tools/scarce/").status_code, range(10)))
    assert statuses == [200] * 3 + [429] * 7
    assert "rate_limited" in stack.run("tools", "call", "scarce", "--user", "erin").stderr


def test_the_tools_page_in_a_browser(stack):
    with chromium() as browser:
        visitor = Visitor(browser, stack.url)
        page = visitor.sign_in("erin", PASSWORD)
        page.get_by_role("link", name="Tools").click()
        page.get_by_role("button", name="Switch off disk_usage").click()
        expect(page.locator("#disk_usage")).to_contain_text("switched off")
        assert stack.api("erin").post("tools/disk_usage/").json()["code"] == "tool_disabled"
        page.locator("#clear_cache summary").click()
        for name, viewport in {"tools": DESKTOP, "tools-phone": PHONE}.items():
            page.set_viewport_size(viewport)
            visitor.inspect(name)
        page.get_by_role("button", name="Switch on disk_usage").click()
        expect(page.locator("#disk_usage")).not_to_contain_text("switched off")
    assert stack.api("erin").post("tools/disk_usage/").status_code == 200
