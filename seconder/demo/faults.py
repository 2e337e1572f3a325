"""Ways to break the shop. Each is something that happens to real systems, done from outside."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
from django.core.management.base import CommandError

from seconder.demo import layout
from seconder.demo.shop import POOL_SIZE

REQUEST_TIMEOUT_S = 10
WAIT_S = 30
POLL_S = 0.2


def wait_until(done: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + WAIT_S
    while True:
        with suppress(httpx.TransportError):  # a service may be starting
            if done():
                return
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


@dataclass(frozen=True)
class Fault:
    description: str
    provoke: Callable[[Shop], object]
    cause: str  # the service that goes down
    noticed_on: str  # the service that gets the incident
    severity: str
    title: str

    def inflict(self, shop: Shop) -> None:
        """Returns once the cause is down. If it is down already, nothing is done."""

        def is_down() -> bool:
            if not (down := shop.status(self.cause) == "down"):
                self.provoke(shop)
            return down

        wait_until(is_down, f"{self.cause} to fail")


def _send_malformed_reservations(shop: Shop) -> None:
    for _ in range(POOL_SIZE):
        if shop.post("inventory", "/reserve", sku="teapot", quantity="1.0") == 503:
            return


FAULTS = {
    "leak": Fault(
        "inventory leaks its database connections. A restart cures it.",
        _send_malformed_reservations,
        cause="inventory",
        noticed_on="inventory",
        severity="SEV2",
        title="Inventory is answering 503",
    ),
    "lock": Fault(
        "checkout fails, but the cause is upstream. Only restarting the database cures it.",
        lambda shop: shop.post("database", "/begin", client="stock-export"),
        cause="database",
        noticed_on="checkout",
        severity="SEV1",
        title="Checkout is failing orders",
    ),
    "bad-config": Fault(
        "payments gets a broken configuration file. No restart cures it; `seconder demo mend` does.",
        lambda shop: layout.write_payments_config(shop.folder, "gateway_timeout = 30s\n"),
        cause="payments",
        noticed_on="payments",
        severity="SEV1",
        title="Payments is refusing charges",
    ),
}
OPENING_FAULT = FAULTS["leak"]


def listing() -> str:
    return "\n".join(f"  {name:<12}{fault.description}" for name, fault in FAULTS.items())
