"""What a system logs and ships on any day: work, errors that nobody has fixed, and harmless changes."""

from evals import times
from evals.generator.world import Node, World

WORK = {
    "edge": [
        'INFO *<1000-99999> "<GET|GET|POST> /<home|account|api/v1/items>/<1-9999> HTTP/1.1" 200 <200-9000>'
    ],
    "app": [
        "INFO <GET|GET|POST|PUT> /v1/{topic}/<1-99999> 200 <3-180>ms request_id=<id>",
        "INFO handled {topic}.<Get|List|Update> in <2-90> ms",
        "INFO refreshed <20-900> {topic} entries, errors=0",
    ],
    "worker": [
        "INFO job <id> done in <40-4000> ms",
        "INFO processed batch of <1-200> {topic} records, 0 failed",
    ],
    "postgres": [
        "INFO checkpoint complete: wrote <20-4000> buffers",
        'INFO automatic vacuum of table "public.{topic}": index scans: 1',
    ],
    "redis": ["INFO Background saving terminated with success", "INFO 100 changes in 300 seconds. Saving..."],
    "queue": ["INFO accepting AMQP connection 10.2.<1-200>.<2-250>:<30000-60000>"],
}
CHRONIC = {
    "edge": ['ERROR open() "/srv/static/favicon.ico" failed (2: No such file or directory)'],
    "app": [
        "ERROR failed to export traces: collector returned 429",
        "ERROR token validation failed for user <1000-99999>: signature expired",
        "WARN deprecated parameter page_size used by client <id>",
        "ERROR client closed the connection before the response was written: broken pipe",
        "WARN slow query took <600-1400> ms",
    ],
    "worker": [
        "ERROR webhook delivery to partner <10-99> timed out, will retry",
        "ERROR could not parse row <1-9999> of the partner feed, skipping",
    ],
    "postgres": ['ERROR duplicate key value violates unique constraint "{topic}_pkey"'],
    "redis": ["WARN Client id=<100-9999> closed for overcoming of output buffer limits."],
    "queue": ["WARN client unexpectedly closed TCP connection"],
}
CHANGES = [
    *("Update translations", "Bump the base image", "Add an index hint", "Refactor the request handlers"),
    *("Upgrade dependencies", "Tidy logging", "Add a field to the export", "Speed up serialisation"),
]


def add_noise(world: World) -> None:
    """Before the fault, and blind to it: a harmless deploy may well land on a victim."""
    random, level = world.random, world.random.choice([0.2, 0.5, 0.8])
    for node in world.nodes:
        if world.chance(level):
            rate = random.uniform(2, 6) if world.chance(0.15) else random.uniform(0.05, 0.6)
            node.chronic = (rate, random.choice(CHRONIC[node.role]))
        if node.role in ("app", "worker") and world.chance(level):
            world.deploy(node, -random.uniform(0.7, 30) * times.HOUR, random.choice(CHANGES))
        if node.calls and world.chance(level / 4):
            start = random.uniform(world.history, world.onset - 15 * times.MINUTE)
            line = "ERROR request to {peer} failed: connection reset by peer"
            world.repeat(node, start, 10, line, start + 40, peer=random.choice(node.calls).host)


def add_work(world: World, node: Node) -> None:
    """After the fault, which may have stopped it, and its usual errors with it."""
    streams = [(node.rate, WORK[node.role])]
    if node.chronic:
        streams.append((node.chronic[0], [node.chronic[1]]))
    for rate, lines in streams:
        for at in world.moments(world.history, 0, rate):
            if at < node.stalls_at or world.chance(node.still_works):
                world.log(node, at, world.random.choice(lines))
