"""Small games that the tests share, so that each is compiled once."""

import functools
import types
from typing import ClassVar

import numpy as np
from pydantic import Field

from mesa_learners import GameModel, GameParameters, compiled
from mesa_learners.overrides import is_compiled


class Fishery(GameModel):
    """Uses a variable, counts, an array, an attribute, a parameter and the run's generator."""

    actions = ("rest", "angle", "trawl")
    variables: ClassVar = {"stock": 100.0}
    n_states = 6
    efforts = np.array([0.0, 1.0, 3.0])
    cost = 0.25

    class Parameters(GameParameters):
        regrowth: float = Field(0.3, ge=0)

    @compiled
    def update_world(self):
        taken = (self.counts[1] + 3 * self.counts[2]) / self.n_agents
        grown = self.regrowth * self.stock * (1 - self.stock / 120)
        self.stock = max(1.0, self.stock + grown - 4 * taken + self.rng.random())

    @compiled
    def payoff(self, me, others):
        crowd = 0.0
        for other in others:
            crowd += self.efforts[other.action] + other.reward / 64
        return self.efforts[me.action] * (self.stock / 50 - self.cost * crowd / 4)

    @compiled
    def observe(self, me, others):
        return 2 * me.action + (self.stock > 60)


class Wages(GameModel):
    """Plain Python. Each earns its place's wage, plus `bonus` for work."""

    actions = ("idle", "work")
    wages = None

    class Parameters(GameParameters):
        bonus: float = 1.0

    def payoff(self, me, others):
        return (self.wages[me.index] if self.wages else 0) + self.bonus * me.action


class Bonus(GameModel):
    """Compiled. Work earns `bonus`, whatever the others do."""

    actions = ("idle", "work")
    Parameters = Wages.Parameters

    @compiled
    def payoff(self, me, others):
        return self.bonus * me.action


@functools.cache
def in_python(game):
    """Return a game with the same methods, less their `@compiled`."""
    methods = {
        name: types.FunctionType(each.__code__, each.__globals__, name, None, each.__closure__)
        for name, each in vars(game).items()
        if is_compiled(each)
    }
    return type(game.__name__, (game,), methods)


def variant(game, **attributes):
    return type("Mine", (game,), attributes)


def collected(model):
    return model.datacollector.get_model_vars_dataframe().drop(columns="run_seed")


def stepped(model, steps):
    for _ in range(steps):
        if model.running:
            model.step()
    return collected(model)
