import inspect
import math

import networkx as nx
import pytest
from pydantic import BaseModel

from mesa_learners import GameModel, GameParameters, compiled
from tests.mesa_learners.games.sample_games import Bonus, Fishery, Wages, in_python, variant


def observe(self, me, others):
    return 0


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"payoff": GameModel.payoff}, "must define payoff"),
        ({"payoff": lambda self, me: 0}, r"payoff\(self, me, others\)"),
        ({"update_world": lambda self, me: 0}, r"update_world\(self\)"),
        ({"actions": None}, "actions should be"),
        ({"actions": "work"}, "actions should be"),
        ({"actions": 2}, "actions should be"),
        ({"actions": (0, 1)}, "actions should be"),
        ({"actions": ("a", "a")}, "'a' has the name of another column"),
        ({"actions": ("cycle", "a")}, "'cycle' has the name"),
        ({"actions": ("bonus", "a")}, "'bonus' has the name"),
        ({"variables": {"work": 1}}, "'work' has the name"),
        ({"variables": {"counts": 1}}, "taken by the model"),
        ({"variables": {"stock": math.nan}}, "finite"),
        ({"variables": {"epsilon": 1}}, "taken by the model"),
        ({"variables": ["stock"]}, "should be a dict"),
        ({"variables": {"stock": 1}, "stock": 2}, "first value in variables"),
        ({"variables": None}, "should be a dict"),
        ({"variables": {1: 1}}, "name"),
        ({"observe": observe}, "n_states should be"),
        ({"observe": observe, "n_states": 0}, "n_states should be"),
        ({"observe": observe, "n_states": 10**12}, "fewer states"),
        ({"n_states": 3}, "must define observe"),
        ({"Parameters": BaseModel}, "subclass of GameParameters"),
        ({"cooperative_action": "help"}, "should be an action"),
        ({"initial_values": lambda self: [1, 2, 3]}, "shape"),
        ({"initial_values": lambda self: math.inf}, "finite"),
        ({"initial_values": lambda self: {"work": 1}}, r"initial_values\(\)"),
        ({"allowed": lambda self, state: []}, r"allowed\(0\)"),
        ({"allowed": lambda self, state: None}, r"allowed\(0\)"),
        ({"allowed": lambda self, state: [True, False]}, r"allowed\(0\)"),
        ({"reward_range": lambda self: (2, 1)}, r"reward_range\(\)"),
        ({"reward_range": lambda self: 2}, r"reward_range\(\)"),
        ({"reward_range": (0, 1)}, r"reward_range\(self\)"),
    ],
)
def test_a_bad_declaration_is_named(attributes, message):
    with pytest.raises(ValueError, match=message):
        variant(Wages, **attributes)()


def test_a_parameter_cannot_take_a_name_of_the_models():
    class Parameters(GameParameters):
        steps: int = 1

    with pytest.raises(ValueError, match="'steps' is taken"):
        variant(Wages, Parameters=Parameters)


class Faulty(Fishery):
    """From the second cycle, agent 3 gets the values that are set here."""

    growth = pay = state = 1.0

    @compiled
    def update_world(self):
        self.stock = self.growth if self.cycle else 1.0

    @compiled
    def payoff(self, me, others):
        return self.pay if self.cycle and me.index == 2 else 0.0

    @compiled
    def observe(self, me, others):
        return self.state if self.cycle and me.index == 2 else 0.0


@pytest.mark.parametrize("game", [Faulty, in_python(Faulty)], ids=["compiled", "python"])
@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("pay", math.nan, r"Faulty.payoff\(\) gave nan for agent 3 in cycle 1"),
        ("pay", -math.inf, "gave -inf for agent 3"),
        ("state", 6.0, r"observe\(\) gave 6 for agent 3 in cycle 1.* 0 to 5"),
        ("state", -1.0, "gave -1 for"),
        ("state", 0.5, "gave 0.5 for"),
        ("state", math.nan, "gave nan for"),
        ("growth", math.inf, "stock.* inf|inf.* stock"),
    ],
)
def test_a_bad_value_stops_the_run(game, name, value, message):
    model = game()
    setattr(model, name, value)
    with pytest.raises(ValueError, match=message):
        model.run(3)
    with pytest.raises(RuntimeError, match="cannot go on"):
        model.step()


@pytest.mark.parametrize("value", [None, "1", [1], 10**400])
def test_a_python_payoff_must_be_a_number(value):
    with pytest.raises(ValueError, match=r"payoff\(\) gave .* a finite number"):
        variant(Wages, payoff=lambda *_: value)().step()


class Misspelt(Bonus):
    @compiled
    def payoff(self, me, others):
        bonus = self.bonus
        return bonus * me.acton


class Meddling(Bonus):
    @compiled
    def payoff(self, me, others):
        bonus = self.bonus
        self.bonus = bonus + 1
        return bonus


class Foreign(Bonus):
    @compiled
    def payoff(self, me, others):
        bonus = self.bonus
        return nx.path_graph(3).degree(0) * bonus


@pytest.mark.parametrize("game", [Misspelt, Meddling, Foreign])
def test_a_compile_error_points_at_the_line(game):
    line = inspect.getsourcelines(game)[1] + 4
    with pytest.raises(ValueError, match=rf'test_bad_games.py", line {line}\b'):
        game()


class Mean(Bonus):
    wages = (1.0, 2.0)

    @compiled
    def payoff(self, me, others):
        return self.wages[me.index] / len(others)


@pytest.mark.parametrize("game", [Mean, in_python(Mean)], ids=["compiled", "python"])
def test_slips_of_arithmetic_raise(game):
    with pytest.raises(IndexError):
        game().step()
    with pytest.raises((ValueError, ZeroDivisionError), match=r"no neighbors|by zero"):
        game(graph=nx.empty_graph(2)).step()
