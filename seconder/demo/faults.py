"""Ways to break the shop. Each is something that happens to real systems, done from outside."""

import json
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import httpx
from django.core.management.base import CommandError

from seconder.demo import layout
from seconder.demo.shop import ACCESS_FILE, BAD_RELEASE, POOL_SIZE

REQUEST_TIMEOUT_S = 10
WAIT_S = 30
POLL_S = 0.2

T = TypeVar("T")


def wait_until(done: Callable[[], T], what: str) -> T:
    deadline = time.monotonic() + WAIT_S
    while True:
        with suppress(httpx.TransportError):  # a service may be starting
            if result := done():
                return result
        if time.monotonic() > deadline:
            raise CommandError(f"Gave up after {WAIT_S} s of waiting for {what}.")
        time.sleep(POLL_S)


class Shop:
    """The running shop, as its customers and operators reach it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        # No certificates to load: it is all plain HTTP on loopback.
        self.http = httpx.Client(timeout=REQUEST_TIMEOUT_S, trust_env=False, verify=False)

    def post(self, service: str, path: str, **fields: str | int) -> int:
        return self.http.post(layout.service_url(self.folder, service) + path, params=fields).status_code

    def status(self, service: str) -> str:
        return str(self.http.get(f"{layout.service_url(self.folder, service)}/healthz").json()["status"])

    def order(self) -> int:
        return self.post("storefront", "/orders", order=1, sku="mug", quantity=1)

    @property
    def access(self) -> dict[str, str]:
        """Seconder's `url`, and the tokens of a `sender` and a `reader`."""
        return dict(json.loads((self.folder / ACCESS_FILE).read_text()))

    def api(self, token: str, method: str, path: str, **options: Any) -> Any:
        url = f"{self.access['url']}/api/v1/{path}"
        headers = {"Authorization": f"Bearer {self.access[token]}"}
        return self.http.request(method, url, headers=headers, **options).raise_for_status().json()

    def report_deploy(self, version: str, summary: str, **fields: str) -> None:
        change = {"service": "checkout", "version": version, "summary": summary, **fields}
        self.api("sender", "POST", "changes/", json=change)


@dataclass(frozen=True)
class Fault:
    description: str
    provoke: Callable[[Shop], object]
    cause: str
    noticed_on: str  # the service that gets the incident
    needs_orders: bool = False  # it shows only in orders that would otherwise succeed

    def inflict(self, shop: Shop) -> None:
        """Returns once the cause is down, if this fault brings it down. If it is down already, nothing is done."""

        def is_down() -> bool:
            if not (down := shop.status(self.cause) == "down"):
                self.provoke(shop)
            return down

        if self.needs_orders:
            self.provoke(shop)
        else:
            wait_until(is_down, f"{self.cause} to fail")


def _send_malformed_reservations(shop: Shop) -> None:
    for _ in range(POOL_SIZE):
        if shop.post("inventory", "/reserve", sku="teapot", quantity="1.0") == 503:
            return


def _deploy_bad_release(shop: Shop) -> None:
    """As a pipeline does: it reports the release, and runs the same script as a rollback."""
    shop.report_deploy(BAD_RELEASE, "Accept coupons")
    subprocess.run(["sh", "deploy.sh", BAD_RELEASE], cwd=shop.folder, check=True, capture_output=True)


FAULTS = {
    "leak": Fault(
        "inventory leaks its database connections. A restart cures it.",
        _send_malformed_reservations,
        cause="inventory",
        noticed_on="inventory",
    ),
    "bad-deploy": Fault(
        "a new release of checkout crashes on every order. A rollback cures it.",
        _deploy_bad_release,
        cause="checkout",
        noticed_on="checkout",
        needs_orders=True,
    ),
    "slow": Fault(
        "orders are slow, and nothing logs an error. `seconder demo mend` cures it.",
        lambda shop: layout.write_payments_config(shop.folder, 'fraud_check = "full"\n'),
        cause="payments",
        noticed_on="storefront",
        needs_orders=True,
    ),
    "lock": Fault(
        "a lock in the database fails all that depends on it. Only restarting the database cures it.",
        lambda shop: shop.post("database", "/begin", client="stock-export"),
        cause="database",
        noticed_on="database",
    ),
    "bad-config": Fault(
        "payments gets a broken configuration file. No restart cures it; `seconder demo mend` does.",
        lambda shop: layout.write_payments_config(shop.folder, "gateway_timeout = 30s\n"),
        cause="payments",
        noticed_on="payments",
    ),
}
OPENING_FAULT = FAULTS["leak"]


def listing() -> str:
    return "\n".join(f"  {name:<12}{fault.description}" for name, fault in FAULTS.items())
