"""One of the shop's processes: `python -m seconder.demo.shop NAME`."""

import itertools
import random
import signal
import sys
import threading
import time
from contextlib import suppress

from seconder.demo.shop import services, stop_with_parent
from seconder.demo.shop.client import Client, Unavailable
from seconder.demo.shop.server import serve

PRODUCTS = ("kettle", "teapot", "mug", "strainer", "tray")


def place_orders() -> None:
    """Light traffic: an order each second."""
    storefront = Client("storefront", timeout_s=5)
    for order in itertools.count(random.randrange(10_000, 50_000)):
        time.sleep(1)  # first, since the services start at the same moment
        sku, quantity = random.choice(PRODUCTS), random.randint(1, 3)
        with suppress(Unavailable):
            storefront.post("/orders", order=order, sku=sku, quantity=quantity)


stopped = threading.Event()
signal.signal(signal.SIGTERM, lambda *_: stopped.set())
stop_with_parent()
if sys.argv[1] == "shoppers":
    threading.Thread(target=place_orders, daemon=True).start()
    stopped.wait()
else:
    serve(services.BY_NAME[sys.argv[1]](), stopped)
