"""Learning agents play the prisoner's dilemma with their four neighbors on a Mesa grid.

Agents that learn from their own payoff end up defecting. Agents that give their neighbors'
payoffs enough weight learn to cooperate.
"""

from collections.abc import Sequence
from statistics import fmean

import mesa
from mesa.discrete_space import FixedAgent, OrthogonalVonNeumannGrid

from mesa_learners import EpsilonGreedy, LearningAgent, QLearner

PAYOFFS = {("C", "C"): 3, ("C", "D"): 0, ("D", "C"): 4, ("D", "D"): 1}


class Prisoner(LearningAgent, FixedAgent):
    """Plays one move against all its neighbors. Its state is whether most of them cooperated."""

    def __init__(self, model: "Dilemma") -> None:
        policy = EpsilonGreedy(1.0, decay=0.99, min_epsilon=0.02)
        super().__init__(model, QLearner(["C", "D"], learning_rate=0.1, policy=policy))

    def sees(self) -> bool:
        """Return the state: whether most neighbors last cooperated."""
        return sum(other.action == "C" for other in self.others) > len(self.others) / 2

    def filter(self, others: Sequence["Prisoner"]) -> float:
        """Mix the agent's own payoff with what it let its neighbors earn."""
        given = fmean(PAYOFFS[other.action, self.action] for other in others)
        return (1 - self.model.care) * self.reward + self.model.care * given

    def collect(self) -> None:
        """Play the moves out, and learn from them."""
        payoff = fmean(PAYOFFS[self.action, other.action] for other in self.others)
        self.learn(payoff, self.sees(), self.others)


class Dilemma(mesa.Model):
    """A torus of prisoners, who give their neighbors' payoffs the weight `care`."""

    def __init__(self, side: int = 6, care: float = 0.0, rng: int | None = None) -> None:
        super().__init__(rng=rng)
        self.care = care
        self.grid = OrthogonalVonNeumannGrid((side, side), torus=True, random=self.random)
        for cell in self.grid.all_cells:
            Prisoner(self).cell = cell
        for agent in self.agents:
            agent.others = list(agent.cell.neighborhood.agents)
        self.datacollector = mesa.DataCollector(
            {"cooperation": lambda model: fmean(agent.action == "C" for agent in model.agents)}
        )

    def step(self) -> None:
        """All look, then all move, then all learn."""
        for agent, state in [(agent, agent.sees()) for agent in self.agents]:
            agent.act(state)
        self.agents.do("collect")
        self.datacollector.collect(self)


def late_cooperation(care: float, rng: int = 1) -> float:
    """Return the share of cooperative moves in the last 100 of 400 steps."""
    model = Dilemma(care=care, rng=rng)
    for _ in range(400):
        model.step()
    return model.datacollector.get_model_vars_dataframe()["cooperation"].tail(100).mean()


if __name__ == "__main__":
    for care in (0.0, 0.5):
        print(f"care {care}: {late_cooperation(care):.0%} cooperate")
