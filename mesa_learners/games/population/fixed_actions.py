"""The `always-ACTION` types, which every game has."""

import functools
from collections.abc import Sequence
from typing import Any

from mesa_learners.games.population.agent import GameAgent
from mesa_learners.overrides import compiled


class FixedAction(GameAgent):
    """Plays `fixed_action`, whatever happens."""

    stateless = True
    follows_learner = False
    fixed_action = 1

    @compiled
    def choose(self, others: Sequence[Any]) -> float:
        """Return the one action."""
        return self.fixed_action


def always(number: int, action: str) -> type[FixedAction]:
    """Return the type that always plays one action."""
    return __getattr__(f"Always {number} {action.replace('.', '·')}")


@functools.cache
def __getattr__(name: str) -> type[FixedAction]:
    # Pickle finds a class by its name, so the name holds all that defines it.
    if not name.startswith("Always "):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    _, number, action = name.split(" ", 2)
    attributes = {
        "fixed_action": int(number),
        "__doc__": f"Always plays {action.replace('·', '.')}.",
    }
    return type(name, (FixedAction,), attributes | {"__module__": __name__})
