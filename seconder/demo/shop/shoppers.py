"""The shop's customers. They time their orders, and alert Seconder when those are slow, as an uptime monitor would."""

import itertools
import json
import random
import time
from collections import deque
from contextlib import suppress
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

from seconder.demo.shop import ACCESS_FILE
from seconder.demo.shop.client import Client, Unavailable

PRODUCTS = ("kettle", "teapot", "mug", "strainer", "tray")
PAUSE_S = 0.25
SLOW_S = 0.4
IN_A_ROW = 8  # orders, for the alert to fire or to clear


def _alert(firing: bool) -> None:
    access = json.loads(Path(ACCESS_FILE).read_text())
    alert = {
        "id": "slow-orders",
        "service": "storefront",
        "title": "Orders are slow",
        "description": f"{IN_A_ROW} orders in a row took over {SLOW_S} s.",
        "status": "firing" if firing else "resolved",
    }
    headers = {"Authorization": f"Bearer {access['sender']}"}
    request = Request(f"{access['url']}/api/v1/alerts/generic/", json.dumps(alert).encode(), headers)
    build_opener(ProxyHandler({})).open(request, timeout=5).close()


def place_orders() -> None:
    storefront = Client("storefront", timeout_s=5)
    slow, firing = deque([False], maxlen=IN_A_ROW), False
    for order in itertools.count(random.randrange(10_000, 50_000)):
        time.sleep(PAUSE_S)
        sku, quantity, began = random.choice(PRODUCTS), random.randint(1, 3), time.monotonic()
        with suppress(Unavailable, OSError):  # an alert that was not delivered is sent after the next order
            storefront.post("/orders", order=order, sku=sku, quantity=quantity)
            slow.append(time.monotonic() - began > SLOW_S)
            if firing not in slow:
                _alert(not firing)
                firing = not firing
