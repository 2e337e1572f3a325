"""Made-up faults in made-up systems. A seed always gives the same case, and seeds take the kinds in turn."""

from random import Random
from typing import Any

from evals.generator import background, catalog, faults, telling
from evals.generator.held_out import KINDS as HELD_OUT


def generate(seed: int, *, held_out: bool = False) -> dict[str, Any]:
    """A case, as it would stand in a file."""
    kinds = HELD_OUT if held_out else faults.KINDS
    fault = kinds[seed % len(kinds)]
    kind = fault.__name__.replace("_", "-")
    world = catalog.build(Random(f"{kind} {seed}"))
    background.add_noise(world)
    fault(world)
    for node in world.nodes:
        background.add_work(world, node)
    return {"name": f"{kind}-{seed}", "kind": kind, **telling.tell(world)}
