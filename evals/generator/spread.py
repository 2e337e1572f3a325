"""How a fault reaches those that call the faulty service, in the words of each one's own runtime."""

from evals.generator.world import Node, World

# By what the caller meets, then by what it runs on.
SYMPTOMS = {
    "refused": {
        "go": "dial tcp {peer}: connect: connection refused",
        "java": "java.net.ConnectException: Connection refused: {peer}\n\tat sun.nio.ch.Net.connect(Net.java:579)",
        "python": "ConnectionRefusedError: [Errno 111] Connect call failed ({peer})",
        "node": "Error: connect ECONNREFUSED {peer}\n    at TCPConnectWrap.afterConnect (node:net:1555:16)",
        "edge": 'connect() failed (111: Connection refused) while connecting to upstream, upstream: "{peer}"',
    },
    "slow": {
        "go": "call to {peer}: context deadline exceeded",
        "java": "java.net.SocketTimeoutException: Read timed out calling {peer}",
        "python": "ReadTimeout: {peer} did not answer (read timeout=5)",
        "node": "AxiosError: timeout of 5000ms exceeded url={peer}",
        "edge": 'upstream timed out (110: Connection timed out) while reading response header, upstream: "{peer}"',
    },
    "failing": {
        "go": "unexpected status <500|503> from {peer}",
        "java": "feign.FeignException: [<500|503>] during [GET] to [http://{peer}/v1]",
        "python": "HTTPError: <500|503> Server Error for url: http://{peer}/v1",
        "node": "Request failed with status code <500|503> url={peer}",
        "edge": '"GET /api/v1/items/<1-9999> HTTP/1.1" <500|502|503> upstream: "{peer}"',
    },
    "certificate": {
        "go": 'Get "https://{peer}": tls: failed to verify certificate: x509: certificate has expired',
        "java": "javax.net.ssl.SSLHandshakeException: PKIX path validation failed: validity check failed ({peer})",
        "python": "SSLError: {peer}: [SSL: CERTIFICATE_VERIFY_FAILED] certificate has expired",
        "node": "Error: certificate has expired code=CERT_HAS_EXPIRED host={peer}",
        "edge": 'upstream SSL certificate verify error: (10:certificate has expired), upstream: "{peer}"',
    },
}
KNOCK_ON = [
    "ERROR <GET|POST> /v1/{topic}/<1-99999> 503 <5000-5100>ms request_id=<id>",
    "WARN retrying request, attempt <2-5>",
    "ERROR circuit breaker is open, rejecting the call",
    "ERROR all 200 handler threads are busy, request rejected",
]


def spread(world: World, symptom: str, *, named: bool = False, storm: float = 1) -> None:
    """`symptom` is one of SYMPTOMS, or the callers' own words. With `named`, none of them gives only an address."""
    assert world.culprit
    reached = [(world.culprit, world.onset)]
    for source, since in reached:
        for index, caller in enumerate(world.callers(source)):
            if caller in world.victims:
                continue
            direct = source is world.culprit
            start = since + world.random.uniform(1, 50)
            if index and world.chance(0.2):  # it can do without
                world.repeat(
                    caller, start, 2, "WARN {peer} is unavailable, using a fallback", peer=source.host
                )
                continue
            met = symptom if direct else world.random.choice(["slow", "failing"])
            _suffer(world, caller, source, start, met, named=named and direct, storm=storm)
            reached.append((caller, start))


def _suffer(
    world: World, node: Node, source: Node, start: float, met: str, *, named: bool, storm: float
) -> None:
    random = world.random
    world.victims[node] = start
    peer = f"{source.host if named or world.chance(0.75) else source.address}:{source.port}"
    words = SYMPTOMS[met][node.runtime] if met in SYMPTOMS else met
    rate = random.uniform(2, 9) * storm
    world.repeat(node, start, rate, f"ERROR {words}", peer=peer)
    if node.role == "app" and world.chance(0.6):
        world.repeat(
            node, start + random.uniform(1, 120), rate * random.uniform(0.3, 1), random.choice(KNOCK_ON)
        )
    status = random.choices(["degraded", "operational", "down"], [6, 3, 1])[0]
    world.set_unhealthy(
        node, start, status, "HTTP 503" if status == "down" else "HTTP 200: degraded", still_works=0.4
    )
    node.moves["error_ratio"] = (start, start + 60, random.uniform(0.15, 0.8))
    if met == "slow":
        node.moves["latency_p99_seconds"] = (start, start + 60, 5)
