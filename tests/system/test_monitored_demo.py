"""Prometheus and Alertmanager watch the demo, configured as the manual says."""

import json
import re
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml
from playwright.sync_api import expect

from seconder.demo import faults
from seconder.demo.shop import SERVICES
from tests.support import monitoring
from tests.support.browser import PHONE, Visitor, chromium
from tests.support.demo import running_demo
from tests.support.programs import eventually, free_port, need

pytestmark = pytest.mark.system

MANUAL = Path(__file__).parents[2] / "docs/alerts.md"
RULE = {
    "alert": "ServiceDown",
    "expr": 'shop_down{service="payments"} == 1',
    "labels": {"severity": "critical"},
    "annotations": {
        "summary": "{{ $labels.service }} is down",
        "runbook_url": "https://wiki.example/runbooks/payments-failing",
    },
}


def alertmanager_for(demo, folder):
    demo.run("adduser", "monitoring", "--role", "sender", check=True)
    (folder / "seconder-token").write_text(demo.run("token", "monitoring", check=True).stdout)
    documented = re.search(r"```yaml\n(route:.*?)```", MANUAL.read_text(), re.S)[1]
    config = yaml.safe_load(documented.replace("https://seconder.example.com", demo.url))
    config["route"] |= {"group_wait": "0s", "group_interval": "1s", "repeat_interval": "1s"}
    return monitoring.alertmanager(folder, config)


def prometheus_for(demo, folder, alertmanager, port):
    ports = json.loads((demo.folder / "ports.json").read_text())
    (folder / "rules.yml").write_text(json.dumps({"groups": [{"name": "shop", "rules": [RULE]}]}))
    shop = [f"127.0.0.1:{ports[name]}" for name in SERVICES]
    config = {
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": ["rules.yml"],
        "alerting": {
            "alertmanagers": [{"static_configs": [{"targets": [alertmanager.removeprefix("http://")]}]}]
        },
        "scrape_configs": [{"job_name": "shop", "static_configs": [{"targets": shop}]}],
    }
    return monitoring.prometheus(folder, config, port=port)


@pytest.fixture
def demo(tmp_path_factory):
    need("prometheus")
    need("prometheus-alertmanager", "alertmanager")
    port, folder = free_port(), tmp_path_factory.mktemp
    env = {"PROMETHEUS_URL": f"http://127.0.0.1:{port}"}
    env["SECONDER_RESOLVE_AFTER_S"] = "0"
    with ExitStack() as started:
        demo = started.enter_context(running_demo(env=env))
        alertmanager = started.enter_context(alertmanager_for(demo, folder("alertmanager")))
        started.enter_context(prometheus_for(demo, folder("prometheus"), alertmanager, port))
        yield demo


def test_a_fault_opens_an_investigated_incident_and_its_cure_proposes_resolving(demo):
    api = demo.api("oncall")

    def listed(path, **wanted):
        return [one for one in api.get(path).json()["results"] if wanted.items() <= one.items()]

    def investigated():
        state = api.get(f"conversations/{conversation['id']}/").json()
        return state["status"] != "working" and state

    assert listed("incidents/", service="payments", status="open") == []
    faults.FAULTS["bad-config"].inflict(faults.Shop(demo.folder))
    [incident] = eventually(
        lambda: listed("incidents/", service="payments", status="open", severity="SEV1"), "the incident", 120
    )
    assert incident["title"].endswith(": payments is down")  # the health check may have opened it first
    assert incident["runbook"] == "payments-failing"

    [conversation] = listed("conversations/", incident=incident["id"], shared=True)
    state = eventually(investigated, "the investigation", 120)
    assert state["status"] != "failed"
    assert "get_incident" in [call["tool"] for call in state["tool_calls"] if call["status"] == "succeeded"]
    asked, *answers = state["messages"]
    assert asked["author"] == "system:agent:billing"
    assert "payments" in answers[-1]["text"]

    with chromium() as browser:
        desk, phone = Visitor(browser, demo.url), Visitor(browser, demo.url, viewport=PHONE)
        for name, visitor in (("alerted", desk), ("alerted-phone", phone)):
            page = visitor.sign_in("oncall", demo.passwords["oncall"], at=f"/incidents/{incident['id']}/")
            expect(page.get_by_role("link", name="See what it read")).to_be_visible()
            page.locator(".alerts summary", has_text="ServiceDown").click()
            visitor.inspect(name)

        demo.run("demo", "mend", check=True)
        expect(page.locator(".notice.good")).to_contain_text("All of its alerts have cleared")
        arguments = {"incident_id": incident["id"]}
        eventually(lambda: listed("proposals/", arguments=arguments, status="pending"), "the proposal")

    [after] = listed("incidents/", service="payments", status="open")
    assert {alert["status"] for alert in after["alerts"]} == {"resolved"}
    assert listed("proposals/", status="succeeded") == []
    metrics = api.post("tools/query_metrics/", json={"query": 'shop_down{service="payments"}', "since": "1m"})
    assert metrics.json()["result"]["metrics"][0]["series"][0]["labels"]["service"] == "payments"
    assert "Traceback" not in demo.output
