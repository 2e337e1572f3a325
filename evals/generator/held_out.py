"""Held out: kinds that no rule of the investigator was written for, or tried on.

Their score means something only for as long as no rule is written with them in view.
"""

from evals.generator.faults import Fault, blame, degrade
from evals.generator.spread import spread
from evals.generator.world import World

NO_SUCH_HOST = {
    "go": "dial tcp: lookup {peer}: no such host",
    "java": "java.net.UnknownHostException: {peer}",
    "python": "socket.gaierror: [Errno -2] Name or service not known: {peer}",
    "node": "Error: getaddrinfo ENOTFOUND {peer}",
}
NO_PORT = {
    "go": "dial tcp {peer}: connect: cannot assign requested address",
    "java": "java.net.BindException: Cannot assign requested address: {peer}",
    "python": "Failed to establish a new connection to {peer}: [Errno 99] Cannot assign requested address",
    "node": "Error: connect EADDRNOTAVAIL {peer} - Local (0.0.0.0:0)",
}


def wrong_address(world: World) -> None:
    """A changed setting points it at a host that does not exist. What it means to call is well."""
    node = world.pick("app", where=[each for each in world.nodes if each.calls])
    blame(world, node, "If it began with a change of settings, put the old ones back.", futile=True)
    peer = f"{world.random.choice(node.calls).name}.{world.random.choice(['staging', 'eu-wset-1', 'prd'])}.internal"
    world.change(node, world.onset - 20, "Move endpoints to the regional names", "config")
    world.log(node, world.onset - 5, "INFO configuration reloaded")
    world.repeat(
        node, world.onset, world.random.uniform(1, 7), f"ERROR {NO_SUCH_HOST[node.runtime]}", peer=peer
    )
    degrade(world, node)
    spread(world, "failing")


def clock_drift(world: World) -> None:
    """Its clock jumps back, so it refuses fresh tokens, and its log puts that minutes too early."""
    node = blame(world, world.pick("app"), "Set its clock, and start its time service.", futile=True)
    behind = world.random.randint(320, 500)
    node.skew -= behind
    world.log(node, world.onset, "INFO system clock was stepped by -{behind} s", behind=behind)
    line = "WARN rejected token <id>: issued {behind} s in the future"
    world.repeat(node, world.onset, world.random.uniform(2, 8), line, behind=behind)
    world.set_unhealthy(node, world.onset, "operational", "", still_works=0.1)
    spread(world, "{peer} answered 401: token used before issued", named=True)


def cpu_throttling(world: World) -> None:
    """Its CPU limit was lowered. It goes on answering 200, too late for its callers, and logs no warning."""
    node = blame(world, world.pick("app"), "Check its CPU limit, and raise it.", futile=True)
    world.change(node, world.onset - world.random.uniform(60, 400), "Right-size resource limits", "config")
    world.repeat(
        node, world.onset, node.rate * 2, "INFO GET /v1/{topic}/<1-99999> 200 <6000-19000>ms request_id=<id>"
    )
    node.moves["latency_p99_seconds"] = (world.onset, world.onset + 60, 18)
    world.set_unhealthy(node, world.onset, "operational", "", still_works=0)
    spread(world, "slow", named=True)


def port_exhaustion(world: World) -> None:
    """It opens a connection for every call until its host has no port left. All that it calls is well."""
    calling = [each for each in world.nodes if each.calls]
    node = blame(world, world.pick("app", where=calling), "Restart it, then make it reuse its connections.")
    for called in node.calls:
        line, peer = f"ERROR {NO_PORT[node.runtime]}", f"{called.host}:{called.port}"
        start = world.onset + world.random.uniform(0, 20)
        world.repeat(node, start, world.random.uniform(1, 5), line, peer=peer)
    node.moves["error_ratio"] = (world.onset, world.onset + 60, world.random.uniform(0.2, 0.7))
    degrade(world, node)
    spread(world, "failing")


def read_only_database(world: World) -> None:
    """After a failover it comes back as a standby, under its old name. Reads work, and so does its health check."""
    node = blame(world, world.pick("postgres"), "Promote it, or point its name at the primary.", futile=True)
    world.log(node, world.onset - 25, "INFO received fast shutdown request")
    for _ in world.callers(node):
        world.log(node, world.onset - 24, "FATAL terminating connection due to administrator command")
    world.log(node, world.onset - 8, "INFO entering standby mode")
    world.log(node, world.onset - 2, "INFO database system is ready to accept read-only connections")
    refusal = "cannot execute <INSERT|UPDATE> in a read-only transaction"
    world.repeat(node, world.onset, world.random.uniform(2, 8), f"ERROR {refusal}")
    # A driver passes the server's words on, and does not say which server.
    spread(world, f"could not save {{topic}}: {refusal} (SQLSTATE 25006)")


KINDS: list[Fault] = [wrong_address, clock_drift, cpu_throttling, port_exhaustion, read_only_database]
