"""Populations of several agent types, written as "gf-int:7,nf:3"."""

import numpy as np
from numpy.typing import NDArray

from mesa_learners.jit.streams import generator_for

Mix = list[tuple[str, int]]


def normalized(agent_type: str) -> str:
    """Return a type or a mix in lower case, and without spaces around its words."""
    parts = agent_type.lower().split(",")
    return ",".join(":".join(word.strip() for word in part.split(":")) for part in parts)


def parse_mix(agent_type: str) -> Mix:
    """Return the names and counts in a mix. A lone name counts 1."""
    if ":" not in agent_type and "," not in agent_type:
        return [(agent_type, 1)]
    mix = []
    for part in agent_type.split(","):
        name, _, count = part.partition(":")
        if not count.isdecimal() or len(count) > 18:
            raise ValueError(
                f'each part of a mix needs a count, as in "gf-int:7,nf:3"; got {part!r}'
            )
        mix.append((name, int(count)))
    return mix


def scaled(mix: Mix, n_agents: int) -> Mix:
    """Return a mix of `n_agents` in the same proportions, by largest remainders."""
    total = sum(count for _, count in mix)
    shares = [divmod(count * n_agents, total) for _, count in mix]
    spare = n_agents - sum(whole for whole, _ in shares)
    lucky = sorted(range(len(mix)), key=lambda part: -shares[part][1])[:spare]
    result = [(name, shares[part][0] + (part in lucky)) for part, (name, _) in enumerate(mix)]
    for (name, wanted), (_, count) in zip(mix, result, strict=True):
        if wanted and not count:
            raise ValueError(f"{wanted} in {total} leaves no {name!r} among {n_agents} agents")
    return result


def placed(mix: Mix, names: list[str], placement: str, seed: int) -> NDArray[np.int64]:
    """Return the type at each place, as its number among `names`."""
    mix = [(name, count) for name, count in mix if count]
    kinds = np.repeat([names.index(name) for name, _ in mix], [count for _, count in mix])
    if placement == "random":
        generator_for(seed, 0, "placement").shuffle(kinds)
    if placement == "alternating":
        turns = np.concatenate([(np.arange(count) + 0.5) / count for _, count in mix])
        kinds = kinds[np.argsort(turns, kind="stable")]
    return kinds
