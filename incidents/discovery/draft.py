"""What was found, as a services file."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import yaml

from integrations.excerpts import one_line

MAX_NAME = 100
OWNER_KEYS = ("team", "owner", "squad", "owner_team", "owning_team", "team_name")
HEADER = (
    "# A draft. Remove what is no service of yours, and add `depends_on`, `health` and `logs`.\n"
    "# Then run `seconder load services FILE` and `seconder doctor`.\n"
)


@dataclass
class Found:
    name: str  # as its source spells it
    qualifiers: tuple[str, ...]  # added one at a time, while another service has the same name
    entry: dict[str, Any]


@dataclass
class Draft:
    services: list[Found] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what was left out, and why

    def text(self) -> str:
        named = dict(zip(_names(self.services), self.services, strict=True))
        entries = [
            {"name": name, **{key: value for key, value in named[name].entry.items() if value}}
            for name in sorted(named)
        ]
        return HEADER + yaml.safe_dump({"services": entries}, sort_keys=False, width=10_000)


def labelled(keys: tuple[str, ...], *sources: Mapping[str, str], limit: int = MAX_NAME) -> str:
    """The first value under one of these keys, with any prefix such as `example.com/`."""
    for labels in sources:
        bare = {key.rpartition("/")[2].lower().replace("-", "_"): value for key, value in labels.items()}
        for key in keys:
            if value := one_line(bare.get(key, ""), limit - 1):
                return value
    return ""


def _names(services: list[Found]) -> list[str]:
    names = [_slug(one.name) for one in services]
    for depth in range(max((len(one.qualifiers) for one in services), default=0)):
        counts = Counter(names)
        names = [
            _slug(".".join([one.name, *filter(None, one.qualifiers[: depth + 1])]))
            if counts[name] > 1
            else name
            for name, one in zip(names, services, strict=True)
        ]
    taken, seen = set(names), set()
    for index, name in enumerate(names):
        number = 1
        while name in seen and names[index] in taken:
            number += 1
            names[index] = f"{name[: MAX_NAME - 10]}-{number}"
        seen.add(name)
        taken.add(names[index])
    return names


def _slug(text: str) -> str:
    return re.sub(r"[^a-z0-9._-]+", "-", text.lower()).strip("._-")[:MAX_NAME] or "service"
