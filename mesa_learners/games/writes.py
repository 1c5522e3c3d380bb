"""What is written to a game's model once it is made. Each write takes effect, or is refused."""

import functools
import inspect
from typing import Any

from mesa_learners.agent import LEARNER_SETTINGS
from mesa_learners.games.defining.parameters import GameParameters
from mesa_learners.games.playing.scope import HOOKS
from mesa_learners.games.population.kinds import settings_of
from mesa_learners.games.population.state import LIVE_SETTINGS
from mesa_learners.jit.code import names_used
from mesa_learners.overrides import Watched

_LIVE = (*LEARNER_SETTINGS, *LIVE_SETTINGS, "cycles_per_step", "stop_when_stable")
_DECLARATIONS = ("actions", "n_states", "variables", "cooperative_action")
_ASKED_ONCE = ("allowed", "initial_values", "reward_range")


class Writes:
    """Follows the writes to one model.

    Args:
        model: The game, once its declarations have been read.
        base: The class above which no method is the game's own.

    Attributes:
        last_seen: The number of the model's attributes, and `Watched.edits`, at the last `notice`.
    """

    def __init__(self, model: Any, base: type) -> None:
        self.model, self._base = model, base
        self.last_seen: tuple[int, int] | None = None
        self._declared = self._declarations()
        self._own = set(vars(model))

    def take(self, name: str, value: Any) -> bool:
        """Give a parameter another value, and say whether it is one that can change."""
        model, is_own = self.model, name not in GameParameters.model_fields
        if name not in (self._names_read_in_play() if is_own else _LIVE):
            return False
        old = model.parameters
        new = type(old).check(old.given() | {name: value})
        value = getattr(new, name)
        if name in LEARNER_SETTINGS:
            model._players.set_learners(name, value)
        elif name in LIVE_SETTINGS:
            model._population.storage.world.write(name, float(value))
        elif name == "stop_when_stable":
            model._set_learning(True, slice(0))
        self._use(new)
        if self._declarations() != self._declared:
            self._use(old)
            return False
        if not is_own:
            model._replan()
        return True

    def notice(self) -> None:
        """Follow the methods that were replaced on the model, and refuse what would be ignored."""
        model, attributes = self.model, vars(self.model)
        for name, now in self._declarations().items():
            if now != self._declared[name]:
                self._refuse(name, "is read when a model is made. Set it on the class, before")
        for name in (attributes.keys() - self._own).intersection(_ASKED_ONCE):
            self._refuse(name, "is asked when a model is made. Define it on the class")
        if self.last_seen is None:
            self._own = set(attributes) - model.parameters.type_settings.keys()
        if added := attributes.keys() - self._own:
            kinds = model._population.kinds
            settings = {name for kind in kinds for name in settings_of(kind.agent_type)}
            for name in added & settings - self._names_read_in_play():
                self._refuse(
                    name, f"is the agents'. Write agents.set({name!r}, {attributes[name]!r})"
                )
        self.last_seen = len(attributes), Watched.edits
        if not attributes.keys().isdisjoint(HOOKS):
            model._replan()

    def _refuse(self, name: str, reason: str) -> None:
        vars(self.model).pop(name, None)
        raise AttributeError(f"{name} {reason}.")

    def _declarations(self) -> dict[str, str]:
        return {name: repr(getattr(self.model, name)) for name in _DECLARATIONS}

    def _names_read_in_play(self) -> frozenset[str]:
        game: Any = type(self.model)
        return _names_read_in_play(game, self._base, Watched.edits)

    def _use(self, parameters: GameParameters) -> None:
        model = self.model
        model.parameters = parameters
        for name in list(vars(model)):
            found = inspect.getattr_static(type(model), name, None)
            if isinstance(found, functools.cached_property):
                del vars(model)[name]


@functools.lru_cache(maxsize=64)
def _names_read_in_play(game: type, base: type, _edits: int) -> frozenset[str]:
    """Return what a game's methods name, less those that run only when a model is made."""
    methods = [
        getattr(value, "func", None) or getattr(value, "fget", value)
        for cls in game.__mro__
        if cls not in base.__mro__
        for name, value in vars(cls).items()
        if name not in ("__init__", *_ASKED_ONCE)
    ]
    return names_used(*methods)
