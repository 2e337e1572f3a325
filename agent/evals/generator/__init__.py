"""Made-up faults in made-up estates. A seed always gives the same case, and seeds take the kinds in turn."""

from random import Random
from typing import Any

from agent.evals.generator import background, estate, faults, telling


def generate(seed: int) -> dict[str, Any]:
    """A case, as it would stand in a file."""
    fault = faults.KINDS[seed % len(faults.KINDS)]
    kind = fault.__name__.replace("_", "-")
    world = estate.build(Random(f"{kind} {seed}"))
    background.add_noise(world)
    fault(world)
    for node in world.nodes:
        background.add_work(world, node)
    return {"name": f"{kind}-{seed}", "kind": kind, **telling.tell(world)}
