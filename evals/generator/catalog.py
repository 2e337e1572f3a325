"""Makes up services: their names, what they run on, and which calls which."""

from random import Random

from evals import times
from evals.generator.world import PORTS, Node, Role, World

# fmt: off
TOPICS = [
    "billing", "ledger", "catalog", "pricing", "shipping", "loyalty", "reviews", "wallet", "booking", "invoices",
    "profiles", "coupons", "tariffs", "claims", "quotes", "rosters", "parcels", "playlists", "listings", "payouts",
    "referrals", "tenants", "permits", "itinerary", "vouchers", "dispatch", "enrolment", "meters", "lockers",
]
CODE_NAMES = [
    "heron", "atlas", "juniper", "vega", "kestrel", "marlin", "onyx", "tundra", "pylon", "sable", "orion", "quill",
    "bramble", "cobalt", "dingo", "fjord", "gecko", "hazel", "ibis", "lynx", "mistral", "nimbus", "osprey", "rowan",
]
# fmt: on
ENDINGS: dict[Role, list[str]] = {
    "edge": ["-gateway", "-edge", "-ingress", "-lb"],
    "app": ["", "-api", "-svc", "-service", "_v2"],
    "worker": ["-worker", "-consumer", "-jobs"],
    "postgres": ["-db", "-pg", "-primary"],
    "redis": ["-cache", "-redis", "-kv"],
    "queue": ["-mq", "-bus", "-broker"],
}
FORMATS = {
    "go": ["json", "logfmt", "klog", "cri", "syslog"],
    "java": ["java", "json", "cri", "plain"],
    "python": ["python", "json", "docker", "syslog"],
    "node": ["pino", "docker", "plain"],
    "edge": ["nginx"],
    "postgres": ["postgres"],
    "redis": ["redis"],
    "queue": ["plain", "cri"],
}
RUNTIMES = ("go", "java", "python", "node")


class _Builder:
    def __init__(self, random: Random) -> None:
        self.random = random
        self.topics = random.sample(TOPICS, len(TOPICS))
        self.code_names = random.sample(CODE_NAMES, len(CODE_NAMES)) if random.random() < 0.25 else []
        self.domain = random.choice(["", ".internal", ".prod.svc.cluster.local", ".service.consul"])
        self.nodes: list[Node] = []

    def add(self, role: Role, *callers: Node) -> Node:
        random = self.random
        topic = callers[0].topic if role in ("postgres", "redis") else self.topics.pop()
        name = self.code_names.pop() if self.code_names else topic + random.choice(ENDINGS[role])
        runtime = random.choice(RUNTIMES) if role in ("app", "worker") else role
        node = Node(
            name=name,
            role=role,
            topic=topic,
            runtime=runtime,
            log_format=random.choice(FORMATS[runtime]),
            host=name + self.domain,
            address=f"10.{random.randint(0, 40)}.{random.randint(0, 250)}.{random.randint(2, 250)}",
            port=PORTS.get(role) or random.choice([8080, 8443, 9000, 3000]),
            rate=random.uniform(0.2, 0.6) if role in PORTS else random.uniform(0.7, 2.5),
            skew=random.uniform(-25, 25) if random.random() < 0.1 else 0,
        )
        for caller in callers:
            caller.calls.append(node)
        self.nodes.append(node)
        return node


def build(random: Random) -> World:
    """An edge, tiers of applications that may share what they call, their stores, and workers off to the side."""
    builder = _Builder(random)
    above = [builder.add("edge")]
    apps: list[Node] = []
    for _ in range(random.randint(2, 4)):
        width = random.choice([1, 1, 2, 2, 3])
        above = [
            builder.add("app", *random.sample(above, random.randint(1, len(above)))) for _ in range(width)
        ]
        apps += above
    for index, app in enumerate(random.sample(apps, random.randint(1, min(3, len(apps))))):
        sharing = [each for each in apps if each is not app and random.random() < 0.15]
        builder.add("redis" if index and random.random() < 0.6 else "postgres", app, *sharing)
    workers = [builder.add("worker") for _ in range(random.randint(1, 2))]
    if random.random() < 0.5:
        builder.add("queue", workers[0], random.choice(apps))
    else:
        workers[0].calls.append(random.choice(apps))
    builder.add("worker")  # calls nothing, so that every system has a bystander
    history = -random.uniform(2, 3) * times.HOUR
    return World(random, builder.nodes, history, onset=-random.uniform(6, 35) * times.MINUTE)
