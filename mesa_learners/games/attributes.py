"""The attributes that a game's class gains: its variables, its counts and its types."""

import inspect
from typing import Any

from mesa_learners.engine.world import MAX_SIGNAL
from mesa_learners.games.defining.parameters import GameParameters
from mesa_learners.games.defining.rules import GameError
from mesa_learners.games.population.registry import TypesOfGame
from mesa_learners.jit.storage import Range

_SIGNAL = Range(-MAX_SIGNAL, MAX_SIGNAL, "a finite number")
_MESAS_OWN = ("steps", "time", "running", "rng", "random", "step", "datacollector")
_OF_EACH_MODEL = (*_MESAS_OWN, "parameters", "columns")
_DECLARED = ("n_states", "cooperative_action", "actions", "n_actions")


class _Variable:
    """One of a game's variables, as an attribute of its model."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, model: Any, _: type) -> Any:
        return self if model is None else model._variable(self.name)[0].item()

    def __set__(self, model: Any, value: float) -> None:
        if "_population" not in vars(model):
            raise AttributeError(f"Set {self.name} after super().__init__(), or in variables.")
        model._variable(self.name)[0] = _SIGNAL.check(self.name, value)


class _Count:
    """How many agents took one action, as an attribute of a model."""

    def __init__(self, action: str) -> None:
        self.action = action

    def __get__(self, model: Any, _: type) -> Any:
        return self if model is None else model.counts.item(model.actions.index(self.action))


class Types:
    """The agent types of a model or, on its class, of one with the default parameters."""

    def __get__(self, model: Any, cls: Any) -> TypesOfGame:
        if model is None:
            model = object.__new__(cls)
            vars(model)["parameters"] = cls.Parameters.model_construct()
        graph = model.parameters.graph
        return TypesOfGame(model.actions or (), isinstance(graph, str) and graph == "pairs")


def add_variables(game: Any, base: type) -> None:
    """Make a game's variables attributes. Refuse a variable or a parameter that `base` has."""
    own, name = vars(game).get("Parameters", GameParameters), game.__name__
    if not (isinstance(own, type) and issubclass(own, GameParameters)):
        raise GameError(f"{name}.Parameters should be a subclass of GameParameters.")
    variables, common = game.variables, GameParameters.model_fields.keys()
    if not (isinstance(variables, dict) and all(isinstance(each, str) for each in variables)):
        raise GameError(f'{name}.variables should be a dict by name, such as {{"stock": 100.0}}.')
    for each in (*variables, *own.model_fields.keys() - common):
        if (hasattr(base, each) or each in _OF_EACH_MODEL) and each not in _DECLARED:
            raise GameError(f"{name}: {each!r} is taken by the model. Use another name.")
    for each in variables:
        if isinstance(inspect.getattr_static(game, each, None), property):
            continue
        if not isinstance(vars(game).get(each, _Variable(each)), _Variable):
            raise GameError(f"{name}.{each} is a variable. Give its first value in variables.")
        type.__setattr__(game, each, _Variable(each))


def add_counts(game: Any) -> None:
    """Make the count of each action an attribute, where its name is free."""
    for action in game.actions if isinstance(game.actions, tuple | list) else ():
        if isinstance(action, str) and not hasattr(game, action) and action not in _OF_EACH_MODEL:
            type.__setattr__(game, action, _Count(action))
