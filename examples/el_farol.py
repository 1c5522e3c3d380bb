"""The El Farol bar: a night out is good unless more than 60% of the town has the same idea.

Nobody is told the capacity, and attendance still settles near it.
"""

import mesa

from mesa_learners import EpsilonGreedy, LearningAgent, QLearner


class Bar(mesa.Model):
    """A town of stateless learners who each night go out or stay home."""

    def __init__(self, n_agents: int = 50, capacity: int = 30, rng: int | None = None) -> None:
        super().__init__(rng=rng)
        self.capacity, self.attendance = capacity, 0
        for _ in range(n_agents):
            policy = EpsilonGreedy(0.5, decay=0.98, min_epsilon=0.05)
            LearningAgent(self, QLearner(["stay", "go"], learning_rate=0.05, policy=policy))
        self.datacollector = mesa.DataCollector({"attendance": "attendance"})

    def step(self) -> None:
        """Play one night."""
        self.attendance = sum(agent.act() == "go" for agent in self.agents)
        night_out = 1.0 if self.attendance <= self.capacity else -1.0
        for agent in self.agents:
            agent.learn(night_out if agent.action == "go" else 0.0, done=True)
        self.datacollector.collect(self)


def late_attendance(capacity: int, rng: int = 1) -> float:
    """Return the mean attendance over the last 100 of 400 nights."""
    model = Bar(capacity=capacity, rng=rng)
    for _ in range(400):
        model.step()
    return model.datacollector.get_model_vars_dataframe()["attendance"].tail(100).mean()


if __name__ == "__main__":
    print(f"{late_attendance(30):.1f} of 50 go to a bar that holds 30")
