"""storefront calls checkout, which calls inventory and payments; inventory calls the database.

Four of them have a weakness, marked below, that `seconder demo break` provokes.
"""

import json
import sqlite3
import threading
import time
import tomllib
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from seconder.demo.shop import BAD_RELEASE, PAYMENTS_CONFIG, POOL_SIZE, VERSION_FILE, logs
from seconder.demo.shop.client import Client, Unavailable
from seconder.demo.shop.service import Fields, Service

# Each caller waits longer than the one it calls, so that a time-out is logged next to its cause.
QUERY_TIMEOUT_S = 1
BACKEND_TIMEOUT_S = 2
CHECKOUT_TIMEOUT_S = 3
POOL_WAIT_S = 0.2
LOCK_WAIT_S = 1.5
HEALTH_LOCK_WAIT_S = 0.3
FULL_FRAUD_CHECK_S = 0.5


class Storefront(Service):
    restarts_on_request = True

    def __init__(self) -> None:
        self.checkout = Client("checkout", CHECKOUT_TIMEOUT_S)
        super().__init__("storefront", json.dumps, self.checkout)
        self.routes["/orders"] = lambda fields: self.checkout.post("/checkout", **fields)


class Checkout(Service):
    def __init__(self) -> None:
        self.inventory = Client("inventory", BACKEND_TIMEOUT_S)
        self.payments = Client("payments", BACKEND_TIMEOUT_S)
        super().__init__("checkout", json.dumps, self.inventory, self.payments)
        self.routes["/checkout"] = self.place_order
        self.version = Path(VERSION_FILE).read_text().strip()

    def discount(self, fields: Fields) -> str:
        # The weakness: one release takes it that every order has a coupon.
        return fields["coupon"] if self.version == BAD_RELEASE else ""

    def check(self) -> None:
        try:
            self.discount({})
        except KeyError as error:
            raise Unavailable(f"pricing a test order failed: {error!r}") from None

    def place_order(self, fields: Fields) -> None:
        self.discount(fields)
        self.inventory.post("/reserve", **fields)
        self.payments.post("/charge", **fields)


class Inventory(Service):
    def __init__(self) -> None:
        self.database = Client("database", QUERY_TIMEOUT_S)
        super().__init__("inventory", logs.plain, self.database)
        self.routes["/reserve"] = self.reserve
        self.pool = threading.BoundedSemaphore(POOL_SIZE)
        self.taken_at: list[float] = []

    def reserve(self, fields: Fields) -> None:
        if not self.pool.acquire(timeout=POOL_WAIT_S):
            raise Unavailable(f"connection pool exhausted: {len(self.taken_at)} of {POOL_SIZE} in use")
        self.taken_at.append(taken := time.monotonic())
        # The weakness: this stands outside the `try`, so a malformed quantity leaks the connection.
        quantity = int(fields["quantity"])
        try:
            self.database.post("/update", sku=fields["sku"], quantity=quantity)
        finally:
            self.taken_at.remove(taken)
            self.pool.release()

    def check(self) -> None:
        held = [time.monotonic() - taken for taken in self.taken_at.copy()]
        if len(held) == POOL_SIZE and min(held) > QUERY_TIMEOUT_S:
            raise Unavailable(f"connection pool exhausted: all {POOL_SIZE} were taken and never returned")

    def gauges(self) -> dict[str, int]:
        return {"pool_in_use": len(self.taken_at), "pool_size": POOL_SIZE}


class Payments(Service):
    def __init__(self) -> None:
        super().__init__("payments", logs.logfmt)
        self.routes["/charge"] = self.charge

    def charge(self, fields: Fields) -> None:
        if self.config().get("fraud_check") == "full":
            time.sleep(FULL_FRAUD_CHECK_S)

    def check(self) -> None:
        self.config()

    def config(self) -> dict[str, object]:
        # The weakness: the file is read for every charge, and no good copy is kept to fall back on.
        try:
            return tomllib.loads(Path(PAYMENTS_CONFIG).read_text())
        except (OSError, ValueError) as error:
            raise Unavailable(f"invalid configuration in {PAYMENTS_CONFIG}: {error}") from None


class Database(Service):
    def __init__(self) -> None:
        super().__init__("database", logs.plain)
        self.routes = {"/update": self.update, "/begin": self.begin}
        self.sessions: list[sqlite3.Connection] = []
        self.execute("CREATE TABLE IF NOT EXISTS stock (sku TEXT PRIMARY KEY, reserved INTEGER)")

    def execute(self, sql: str, *values: str, wait_s: float = LOCK_WAIT_S) -> None:
        try:
            with closing(self.connect(wait_s)) as connection:
                connection.execute("PRAGMA synchronous=OFF")
                connection.execute(sql, values)
        except sqlite3.OperationalError as error:
            raise Unavailable(f"{error} (sessions idle in a transaction: {len(self.sessions)})") from None

    def connect(self, wait_s: float) -> sqlite3.Connection:
        return sqlite3.connect("stock.db", timeout=wait_s, isolation_level=None)

    def update(self, fields: Fields) -> None:
        sql = "INSERT INTO stock VALUES (?, ?) ON CONFLICT (sku) DO UPDATE SET reserved = reserved + ?"
        self.execute(sql, fields["sku"], fields["quantity"], fields["quantity"])

    def begin(self, fields: Fields) -> None:
        # The weakness: nothing ends the transaction of a client that has gone away.
        session = self.connect(LOCK_WAIT_S)
        session.execute("BEGIN EXCLUSIVE")
        self.sessions.append(session)
        self.log.info("client %s took an exclusive lock on stock", fields["client"])

    def check(self) -> None:
        self.execute("SELECT count(*) FROM stock", wait_s=HEALTH_LOCK_WAIT_S)

    def gauges(self) -> dict[str, int]:
        return {"open_transactions": len(self.sessions)}


BY_NAME: dict[str, Callable[[], Service]] = {
    "storefront": Storefront,
    "checkout": Checkout,
    "inventory": Inventory,
    "payments": Payments,
    "database": Database,
}
