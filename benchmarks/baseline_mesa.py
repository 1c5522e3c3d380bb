"""gf-int in plain Mesa, as a careful user would write it: lists, no NumPy, one reporter."""

from math import exp

import mesa

PAYOFFS = (3.0, 1.0, -3.0)


class Table:
    """A Boltzmann Q-learner with three actions and the paper's settings."""

    def __init__(self, n_states: int, first_state: int) -> None:
        self.values = [[0.0] * 3 for _ in range(n_states)]
        self.now, self.last = self.values[first_state], 1

    def pick(self, draw: float) -> int:
        """Return an action."""
        a, b, c = self.now
        best = max(a, b, c)
        a, b, c = exp(a - best), exp(b - best), exp(c - best)
        draw *= a + b + c
        self.last = 0 if draw < a else 1 if draw < a + b else 2
        return self.last

    def update(self, reward: float, state: int) -> None:
        """Learn from the last action."""
        ahead = self.values[state]
        self.now[self.last] += 0.5 * (reward + 0.5 * max(ahead) - self.now[self.last])
        self.now = ahead


class Herder(mesa.Agent):
    """An agent with a self-tuning filter."""

    def __init__(self, model: "Pasture") -> None:
        super().__init__(model)
        self.table, self.alpha_table, self.beta_table = Table(81, 40), Table(3, 1), Table(3, 1)
        self.action, self.alpha, self.beta, self.filtered = 1, 1.0, 1.0, 0.0

    def choose(self) -> None:
        """Pick an action."""
        self.action = self.table.pick(self.random.random())

    def update(self) -> None:
        """Tune the filter, and learn from the filtered reward."""
        draw = self.random.random
        self.alpha = min(2, max(0, self.alpha + (self.alpha_table.pick(draw()) - 1) * draw() / 10))
        self.beta = min(2, max(0, self.beta + (self.beta_table.pick(draw()) - 1) * draw() / 10))
        mean, state = 0.0, 0
        for member in self.neighborhood:
            mean, state = mean + member.filtered / 4, state * 3 + member.action
        gap = PAYOFFS[self.action] - self.model.cost - mean
        self.filtered = mean + gap * (self.alpha if gap < 0 else self.beta)
        self.table.update(self.filtered, state)
        self.alpha_table.update(-self.filtered, self.alpha_table.last)
        self.beta_table.update(-self.filtered, self.beta_table.last)


class Pasture(mesa.Model):
    """Ten agents on a ring, in the static game."""

    def __init__(self, run_seed: int = 0, rng: None = None) -> None:
        super().__init__(rng=run_seed)
        herders = list(Herder.create_agents(self, 10))
        for place, herder in enumerate(herders):
            herder.neighborhood = (herders * 2)[place : place + 4]
        self.datacollector = mesa.DataCollector({"total_reward": "total_reward"})

    def step(self) -> None:
        """Play a cycle."""
        self.agents.do("choose")
        actions = [agent.action for agent in self.agents]
        self.cost = actions.count(0) - actions.count(2)
        self.total_reward = sum(PAYOFFS[action] for action in actions) - 10 * self.cost
        self.agents.do("update")
        self.datacollector.collect(self)
