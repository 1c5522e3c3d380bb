import random
from typing import ClassVar

import pytest

from commons_model import CommonsAgent, CommonsModel, agent_types, register
from mesa_learners import check_agent_type
from mesa_learners.checks import AgentTypeError

pytestmark = pytest.mark.usefixtures("scratch_types")


class Unseeded(CommonsAgent):
    def filter(self, others):
        return self.reward + random.random()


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


@pytest.mark.parametrize("name", list(agent_types))
def test_every_built_in_type_passes(name):
    check_agent_type(CommonsModel, name)


@pytest.mark.parametrize(
    ("broken", "complaint"),
    [
        (Unseeded, "seeding: two runs"),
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
    with pytest.raises(AgentTypeError, match=complaint):
        check_agent_type(CommonsModel, "broken", steps=40)
