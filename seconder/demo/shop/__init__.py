"""The shop's processes. They use the standard library alone, so that each stays small.

They run in the demo's folder, and find each other through its `ports.json`.
"""

import os
import signal
import threading

SERVICES = ("storefront", "checkout", "inventory", "payments", "database")
PORTS_FILE = "ports.json"
PAYMENTS_CONFIG = "payments.toml"
ACCESS_FILE = "seconder.json"
VERSION_FILE = "checkout.version"
GOOD_RELEASE, BAD_RELEASE = "2.3.0", "2.4.0"
POOL_SIZE = 8


def stop_with_parent() -> None:
    """supervisord holds the other end of each child's standard input, which closes however it dies."""

    def watch() -> None:
        os.read(0, 1)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()
