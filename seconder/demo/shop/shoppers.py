"""Light traffic."""

import random
import time
from contextlib import suppress

from seconder.demo.shop.client import Client, Unavailable
from seconder.demo.shop.services import PRODUCTS

PAUSE_S = 1
PATIENCE_S = 5


def shop() -> None:
    storefront = Client("storefront", PATIENCE_S)
    order = random.randrange(10_000, 50_000)
    while True:
        order += 1
        time.sleep(PAUSE_S)  # first, since the services start at the same moment
        with suppress(Unavailable):
            storefront.post(
                "/orders", order=order, sku=random.choice(PRODUCTS), quantity=random.randint(1, 3)
            )
