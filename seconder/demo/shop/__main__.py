"""One of the shop's processes: `python -m seconder.demo.shop NAME`."""

import signal
import sys
import threading

from seconder.demo.shop import services, stop_with_parent
from seconder.demo.shop.server import serve
from seconder.demo.shop.shoppers import place_orders

stopped = threading.Event()
signal.signal(signal.SIGTERM, lambda *_: stopped.set())
stop_with_parent()
if sys.argv[1] == "shoppers":
    threading.Thread(target=place_orders, daemon=True).start()
    stopped.wait()
else:
    serve(services.BY_NAME[sys.argv[1]](), stopped)
