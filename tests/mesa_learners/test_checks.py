import random
from typing import ClassVar

import numpy as np
import pytest

from commons_model import CommonsAgent, CommonsModel, register
from mesa_learners import GameModel, check_agent_type
from mesa_learners.checks import AgentTypeError
from mesa_learners.games import ElFarol, MatrixGame, Pricing, PublicGoods

pytestmark = pytest.mark.usefixtures("scratch_types")


class Unseeded(CommonsAgent):
    def filter(self, others):
        return self.reward + random.random()


class SeldomRandom(CommonsAgent):
    def filter(self, others):
        return self.reward + (random.random() < 1e-12)


class OwnGenerator(CommonsAgent):
    def step(self):
        self.mood = np.random.default_rng().random()


class NotFinite(CommonsAgent):
    def step(self):
        self.learner.q[0, 0] = float("inf")


class Unpicklable(CommonsAgent):
    def __init__(self, model):
        super().__init__(model)
        self.endless = (1 for _ in iter(int, 1))


class Forgetful(CommonsAgent):
    total = 0.0

    def filter(self, others):
        self.total += self.reward
        return self.total / 100

    def __getstate__(self):
        return super().__getstate__() | {"total": 0.0}


class CountsMesaSteps(CommonsAgent):
    def filter(self, others):
        return self.reward * self.model.steps


class ClassMemory(CommonsAgent):
    seen: ClassVar = []

    def step(self):
        self.seen.append(self.reward)


class SharedDefault(CommonsAgent):
    def __init__(self, model, memory={}):  # noqa: B006
        super().__init__(model)
        self.memory = memory


class OneStream(CommonsAgent):
    def __init__(self, model):
        super().__init__(model)
        self.learner.seed(1)


@pytest.mark.parametrize("name", list(CommonsModel.types))
def test_every_built_in_type_passes(name):
    check_agent_type(CommonsModel, name, steps=60)


RULES = (
    *("roth-erev", "bush-mosteller", "ewa", "fictitious-play", "regret-matching", "wolf-phc"),
    *("ucb", "tit-for-tat", "win-stay-lose-shift", "grim-trigger"),
)
GAMES = (MatrixGame, PublicGoods, ElFarol, Pricing)


@pytest.mark.parametrize(
    ("game", "name"), [(game, name) for game in GAMES for name in RULES if name in list(game.types)]
)
def test_the_rules_of_the_literature_pass_on_every_game_that_they_fit(game, name):
    check_agent_type(game, name, steps=20, n_agents=2 if game in (MatrixGame, Pricing) else 10)


def test_a_users_game_can_be_checked_and_is_blamed_for_its_own_faults():
    class Queue(GameModel):
        actions = ("wait", "join", "jump")

        def payoff(self, me, others):
            return float(me.action - self.counts[me.action])

        def allowed(self, state):
            return self.actions[: 2 + state % 2]

    class Lottery(Queue):
        def payoff(self, me, others):
            return random.random()

    check_agent_type(Queue, "regret-matching", steps=20)
    with pytest.raises(AgentTypeError, match=r"seeding: .* look at Lottery itself"):
        check_agent_type(Lottery, "regret-matching", steps=20)


@pytest.mark.parametrize(
    ("broken", "complaint"),
    [
        (Unseeded, "seeding: two runs"),
        (SeldomRandom, "seeding: a run draws from random"),
        (OwnGenerator, "seeding: two runs with one seed differ in agent 1's mood"),
        (NotFinite, "finite values: "),
        (Unpicklable, "pickling: TypeError"),
        (Forgetful, "pickling: a model copied"),
        (CountsMesaSteps, r"step\(\) against run\(\): they differ"),
        (ClassMemory, "independence: ClassMemory.seen changed"),
        (SharedDefault, "independence: agents share one dict"),
        (OneStream, "independence: all learners draw the same"),
    ],
)
def test_broken_types_are_caught(broken, complaint):
    register("broken")(broken)
    with pytest.raises(AgentTypeError, match=complaint) as caught:
        check_agent_type(CommonsModel, "broken", steps=40)
    assert "itself" not in str(caught.value)
