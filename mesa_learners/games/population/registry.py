"""Agent types by name: those of all games, and those that fit one."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from mesa_learners.games.population.fixed_actions import always
from mesa_learners.registry import Added, Registry

agent_types: Registry[Any] = Registry("agent type")
register = agent_types.register


class TypesOfGame(Registry[Any]):
    """The types that can play a game. To register one here is to register it for all games.

    Args:
        actions: The game's, each of which has its `always-` type.
        in_pairs: Whether the types that need one partner are listed. They are always found.
    """

    def __init__(self, actions: Sequence[str], in_pairs: bool) -> None:
        self.kind, self._n_actions, self._in_pairs = agent_types.kind, len(actions), in_pairs
        self._fixed = {
            "always-" + re.sub(r"[\s,:]+", "-", action.strip().lower()): (number, action)
            for number, action in enumerate(actions)
        }

    def register(self, name: str) -> Callable[[Added], Added]:
        """Return a decorator that registers a type under `name`."""
        return agent_types.register(name)

    def unregister(self, name: str) -> None:
        """Remove a name, if it is there."""
        agent_types.unregister(name)

    def __getitem__(self, name: str) -> Any:
        if name in self._fixed and name not in agent_types._entries:
            return always(*self._fixed[name])
        return agent_types[name]

    def __iter__(self) -> Iterator[str]:
        fitting = [
            name
            for name, each in agent_types.items()
            if not getattr(each, "misfit", lambda *_: "")(self._n_actions, self._in_pairs)
        ]
        return iter(dict.fromkeys((*fitting, *self._fixed)))

    def __len__(self) -> int:
        return len(list(iter(self)))
