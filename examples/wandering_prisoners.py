"""Learning agents walk about a Mesa grid, and play the prisoner's dilemma with whom they meet.

This is a plain Mesa model, since its agents move and do not all play in every step. Agents that
learn from their own payoff end up defecting. With enough weight on their partners', they cooperate.
"""

from collections.abc import Sequence
from statistics import fmean

import mesa
from mesa.discrete_space import CellAgent, OrthogonalVonNeumannGrid

from mesa_learners import EpsilonGreedy, LearningAgent, QLearner

PAYOFFS = {("C", "C"): 3, ("C", "D"): 0, ("D", "C"): 4, ("D", "D"): 1}


class Prisoner(LearningAgent, CellAgent):
    """Plays one move against all its neighbors. Its state is whether most last cooperated."""

    def __init__(self, model: "Dilemma") -> None:
        policy = EpsilonGreedy(1.0, decay=0.99, min_epsilon=0.02)
        super().__init__(model, QLearner(["C", "D"], learning_rate=0.1, policy=policy))
        self.was_helped = True

    def wander(self) -> None:
        """Step to a free cell, if there is one."""
        if free := [cell for cell in self.cell.neighborhood if cell.is_empty]:
            self.cell = self.random.choice(free)

    def filter(self, others: Sequence["Prisoner"]) -> float:
        """Mix the agent's own payoff with what it let its partners earn."""
        given = fmean(PAYOFFS[other.action, self.action] for other in others)
        return (1 - self.model.care) * self.reward + self.model.care * given

    def collect(self) -> None:
        """Play the moves out, and learn from them."""
        partners = list(self.cell.neighborhood.agents)
        self.was_helped = fmean(other.action == "C" for other in partners) > 0.5
        payoff = fmean(PAYOFFS[self.action, other.action] for other in partners)
        self.learn(payoff, self.was_helped, partners)


class Dilemma(mesa.Model):
    """36 prisoners on a torus of 64 cells, who give their partners' payoffs the weight `care`."""

    def __init__(self, care: float = 0.0, rng: int | None = None) -> None:
        super().__init__(rng=rng)
        self.care, self.cooperation = care, 0.0
        self.grid = OrthogonalVonNeumannGrid((8, 8), torus=True, random=self.random)
        for cell in self.random.sample(list(self.grid.all_cells), 36):
            Prisoner(self).cell = cell
        self.datacollector = mesa.DataCollector({"cooperation": "cooperation"})

    def step(self) -> None:
        """All walk. Then those with a neighbor choose, and learn."""
        self.agents.shuffle_do("wander")
        players = self.agents.select(lambda agent: any(agent.cell.neighborhood.agents))
        self.cooperation = fmean(agent.act(agent.was_helped) == "C" for agent in players)
        players.do("collect")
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
