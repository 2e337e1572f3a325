"""The shop's processes. They use the standard library alone, so that each stays small.

They run in the demo's folder, and find each other through its `ports.json`.
"""

SERVICES = ("storefront", "checkout", "inventory", "payments", "database")
PORTS_FILE = "ports.json"
PAYMENTS_CONFIG = "payments.toml"
POOL_SIZE = 8
