"""Two prisoner's dilemmas on a lattice: among agents that imitate, and among Q-learners."""

import time
from collections.abc import Sequence
from typing import Any

from mesa_learners import compiled
from mesa_learners.games import MatrixGame


def cooperation_by_imitation(side: int = 400, run_seed: int = 1) -> float:
    """Return the share of cooperators in the last 100 of 400 cycles of Nowak and May (1992)."""
    model = MatrixGame(
        T=1.85,
        R=1,
        P=0,
        S=0,
        graph="moore",
        n_agents=side**2,
        combine="sum",
        self_play=True,
        agent_type="always-cooperate:9,always-defect:1",
        placement="random",
        imitation="best",
        run_seed=run_seed,
    )
    return model.run(400)["cooperate"].tail(100).mean() / side**2


class CountingDilemma(MatrixGame):
    """A state is the agent's own action, and how many of its four neighbors cooperated."""

    T, R, P, S = 1.2, 1.0, 0.1, 0.0
    graph, n_states = "lattice", 10
    policy, epsilon, learning_rate, discount = "epsilon-greedy", 0.02, 0.1, 0.9

    @compiled
    def observe(self, me: Any, others: Sequence[Any]) -> int:
        """Return 5 × the own action + the cooperators around."""
        state = 5 * me.action
        for other in others:
            state += other.action
        return state


def cooperation_by_learning(side: int = 100, run_seed: int = 1) -> float:
    """Return the share of cooperators in the last 300 of 3000 cycles."""
    model = CountingDilemma(n_agents=side**2, run_seed=run_seed)
    return model.run(3000)["cooperate"].tail(300).mean() / side**2


if __name__ == "__main__":
    for study in (cooperation_by_imitation, cooperation_by_learning):
        study(side=3)  # Compiles it.
        start = time.process_time()
        print(f"{study.__name__}: {study():.3f}, in {time.process_time() - start:.1f} s")
