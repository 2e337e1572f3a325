"""Held out: kinds that were written after the investigator's rules were fixed, and without reading them.

Their score means something only for as long as no rule is written with them in view.
"""

from agent.evals.generator.faults import Fault, ail, blame
from agent.evals.generator.spread import spread
from agent.evals.generator.world import World

NO_SUCH_HOST = {
    "go": "dial tcp: lookup {peer}: no such host",
    "java": "java.net.UnknownHostException: {peer}",
    "python": "socket.gaierror: [Errno -2] Name or service not known: {peer}",
    "node": "Error: getaddrinfo ENOTFOUND {peer}",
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
    ail(world, node)
    spread(world, "failing")


def stale_password(world: World) -> None:
    """Its secret was rotated, and it still holds the old one. The database rightly turns it away, loudly."""
    database = world.pick("postgres")
    node = blame(
        world, world.pick("app", where=world.callers(database)), "Restart it to load its current secrets."
    )
    world.log(
        node, world.onset - 40, "WARN could not refresh secrets from the vault, keeping the cached ones"
    )
    for at in world.moments(world.onset, 0, world.random.uniform(2, 8)):
        world.log(database, at, 'FATAL password authentication failed for user "{user}"', user=node.name)
        world.log(node, at + 0.01, "ERROR cannot connect to {peer}: SQLSTATE 28P01", peer=database.host)
    ail(world, node)
    spread(world, "failing")


def runaway_client(world: World) -> None:
    """A job floods what it calls, so the fault runs against the dependencies. The job itself logs no error."""
    job = world.pick("worker")
    flooded = world.pick("app")
    if flooded not in job.calls:
        job.calls.append(flooded)
    world.log(job, world.onset - 45, "INFO starting backfill of all {topic} records, concurrency=512")
    world.repeat(
        job, world.onset - 30, 3, "INFO backfill sent <40000-60000> requests to {peer}", peer=flooded.host
    )
    line = "WARN shedding load: <900-2000> requests queued, <91-99>% from client {client}"
    world.repeat(flooded, world.onset, world.random.uniform(1, 5), line, client=job.name)
    flooded.moves["latency_p99_seconds"] = (world.onset, world.onset + 60, 6)
    ail(world, flooded)
    world.culprit, world.victims[job] = (
        flooded,
        world.onset,
    )  # so that it spreads from there, and spares the job
    spread(world, "slow")
    del world.victims[job]
    world.victims[flooded] = world.onset
    blame(world, job, "Stop the job that is running, or restart it.")


def clock_drift(world: World) -> None:
    """Its clock jumps back, so it refuses fresh tokens, and its log puts that minutes too early."""
    node = blame(world, world.pick("app"), "Set its clock, and start its time service.", futile=True)
    behind = world.random.randint(320, 500)
    node.skew -= behind
    world.log(node, world.onset, "INFO system clock was stepped by -{behind} s", behind=behind)
    line = "WARN rejected token <id>: issued {behind} s in the future"
    world.repeat(node, world.onset, world.random.uniform(2, 8), line, behind=behind)
    world.sicken(node, world.onset, "operational", "", still_works=0.1)
    spread(world, "{peer} answered 401: token used before issued", named=True)


def cpu_throttling(world: World) -> None:
    """Its CPU limit was lowered. It goes on answering 200, too late for its callers, and logs no warning."""
    node = blame(world, world.pick("app"), "Check its CPU limit, and raise it.", futile=True)
    world.change(node, world.onset - world.random.uniform(60, 400), "Right-size resource limits", "config")
    world.repeat(
        node, world.onset, node.rate * 2, "INFO GET /v1/{topic}/<1-99999> 200 <6000-19000>ms request_id=<id>"
    )
    node.moves["latency_p99_seconds"] = (world.onset, world.onset + 60, 18)
    world.sicken(node, world.onset, "operational", "", still_works=0)
    spread(world, "slow", named=True)


KINDS: list[Fault] = [wrong_address, stale_password, runaway_client, clock_drift, cpu_throttling]
