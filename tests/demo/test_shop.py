"""The shop by itself, as real processes under its own supervisord."""

import json
import subprocess
from pathlib import Path

import pytest
import yaml
from django.core.management.base import CommandError

from incidents.service_settings import ServiceSettings
from integrations.executors import service_actions
from seconder.demo import breaking, faults, layout
from seconder.demo.faults import FAULTS, Shop, wait_until
from seconder.demo.shop import SERVICES, logs
from tests.support.programs import eventually, free_port, need

pytestmark = pytest.mark.system


@pytest.fixture(scope="module")
def running_shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop") / ("a long name; 100% awkward $HOME é " * 4).strip()
    folder.mkdir()
    layout.write(folder)
    # Closing its input, as leaving this block does, is what stops it.
    with subprocess.Popen(layout.shop_command(folder), stdin=subprocess.PIPE):
        yield Shop(folder)


@pytest.fixture
def shop(running_shop):
    wait_until(lambda: running_shop.status("storefront") == "ok" and running_shop.order() == 200, "health")
    return running_shop


def get(shop, service, path):
    return shop.http.get(layout.service_url(shop.folder, service) + path)


def log(shop, service):
    return (shop.folder / "logs" / f"{service}.log").read_text()


def unwell(shop):
    return {name: status for name in SERVICES if (status := shop.status(name)) != "ok"}


def restart(shop, name):
    """In the way that the services file gives."""
    entries = yaml.safe_load((shop.folder / "services.yaml").read_text())["services"]
    (entry,) = (entry for entry in entries if entry["name"] == name)
    settings = ServiceSettings.model_validate({"restart": entry["restart"]}, context={"base": shop.folder})
    before = get(shop, name, "/healthz").json()["pid"]
    assert service_actions.execute(settings.restart).status == "done"
    wait_until(lambda: bool(shop.status(name)), "an answer")
    assert get(shop, name, "/healthz").json()["pid"] != before


def test_shoppers_orders_reach_every_service(shop):
    eventually(lambda: "POST /charge order=" in log(shop, "payments").replace("order=1 ", ""))
    assert all("completed in" in log(shop, name) for name in SERVICES)
    assert json.loads(log(shop, "checkout").splitlines()[0])["level"] == "info"
    assert " level=info " in log(shop, "payments")
    assert " INFO [" in log(shop, "inventory")


def test_a_leak_degrades_the_callers_until_inventory_is_restarted(shop):
    FAULTS["leak"].inflict(shop)
    assert shop.order() == 503
    assert unwell(shop) == {"inventory": "down", "checkout": "degraded", "storefront": "degraded"}
    assert "ValueError: invalid literal" in log(shop, "inventory")
    assert "call to inventory failed: HTTP 503" in log(shop, "checkout")
    metrics = get(shop, "inventory", "/metrics").text
    assert 'shop_pool_in_use{service="inventory"} 8' in metrics
    assert 'shop_down{service="inventory"} 1' in metrics
    restart(shop, "inventory")
    assert shop.order() == 200


def test_a_lock_outlasts_a_restart_of_its_victim(shop):
    FAULTS["lock"].inflict(shop)
    restart(shop, "inventory")
    assert shop.order() == 503
    assert get(shop, "inventory", "/healthz").json()["cause"] == "dependency database is down"
    assert "call to database timed out after 1 s" in log(shop, "inventory")
    restart(shop, "database")
    assert shop.order() == 200


def test_a_bad_file_outlasts_a_restart(shop):
    FAULTS["bad-config"].inflict(shop)
    restart(shop, "payments")
    health = get(shop, "payments", "/healthz")
    assert health.status_code == 503
    assert "line 4" in health.json()["cause"]
    layout.write_payments_config(shop.folder)
    assert shop.order() == 200


def test_only_storefront_restarts_on_request(shop):
    assert shop.post("checkout", "/admin/restart") == 404
    assert get(shop, "storefront", "/admin/restart").status_code == 404
    restart(shop, "storefront")


def test_prometheus_accepts_the_metrics(shop):
    for name in SERVICES:
        metrics = get(shop, name, "/metrics").text
        assert f'shop_requests_total{{service="{name}",code="200"}}' in metrics
        command = [need("promtool"), "check", "metrics"]
        checked = subprocess.run(command, input=metrics, capture_output=True, text=True)
        assert checked.returncode == 0, checked.stderr


def test_breaking_before_the_banner_says_to_wait(tmp_path):
    with pytest.raises(CommandError, match="still starting"):
        breaking.break_and_wait(Shop(tmp_path), FAULTS["leak"])


def test_a_refusal_from_the_api_is_told_in_one_line(shop):
    layout.write_access(shop.folder, url=layout.service_url(shop.folder, "checkout"), sender="a", reader="b")
    with pytest.raises(CommandError, match=r"^Seconder did not answer as expected: .*404.*\Z"):
        breaking.break_and_wait(shop, FAULTS["bad-config"])


def test_waiting_for_a_dead_shop_ends(tmp_path, monkeypatch):
    monkeypatch.setattr(faults, "WAIT_S", 0)
    (tmp_path / "ports.json").write_text(json.dumps({"inventory": free_port()}))
    with pytest.raises(CommandError, match="waiting for inventory to fail"):
        FAULTS["leak"].inflict(Shop(tmp_path))


def test_logs_stay_small(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("logs").mkdir()
    busy = logs.open_log("busy", logs.plain)
    for _ in range(400):
        busy.info("x" * 10_000)
    busy.handlers[0].close()
    sizes = [path.stat().st_size for path in Path("logs").iterdir()]
    assert len(sizes) == 3
    assert max(sizes) <= 512 * 1024
