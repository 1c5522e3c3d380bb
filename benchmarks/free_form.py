"""`LearningAgent.act` and `learn` in a Mesa model of one's own.

Run `python -m benchmarks.free_form --against PATH` to compare with another checkout too.
"""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import mesa

from mesa_learners import EpsilonGreedy, LearningAgent, QLearner

if TYPE_CHECKING:
    from benchmarks.harness import Result

N_AGENTS, N_PLACES, MOVES = 100, 20, ("left", "stay", "right")
_SHIFTS = dict(zip(MOVES, (-1, 0, 1), strict=True))


class PlainAgent(mesa.Agent):  # type: ignore[type-arg]
    """ε-greedy Q-learning in a dict, with no checks, as a modeler would write it."""

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self.q: dict[Any, list[float]] = {}

    def act(self, state: Any) -> str:
        """Pick a move."""
        values = self.values = self.q.setdefault(state, [0.0] * len(MOVES))
        least = max(values) if self.random.random() >= 0.1 else min(values)
        self.move = self.random.choice(
            [move for move, value in enumerate(values) if value >= least]
        )
        return MOVES[self.move]

    def learn(self, reward: float, next_state: Any) -> None:
        """Update the last move's value."""
        future = max(self.q.setdefault(next_state, [0.0] * len(MOVES)))
        self.values[self.move] += 0.5 * (reward + 0.5 * future - self.values[self.move])


def walk(is_plain: bool, steps: int) -> float:
    """Return the agent-steps a CPU second of agents that learn their way around a ring."""
    model = mesa.Model(rng=1)
    agents: list[Any] = [
        PlainAgent(model)
        if is_plain
        else LearningAgent(model, QLearner(MOVES, policy=EpsilonGreedy(0.1)))
        for _ in range(N_AGENTS)
    ]
    places = [index % N_PLACES for index in range(N_AGENTS)]
    for count in (steps // 10, steps):  # The first round warms up.
        start = time.process_time()
        for _ in range(count):
            for index, agent in enumerate(agents):
                move = agent.act(("place", places[index]))
                place = places[index] = (places[index] + _SHIFTS[move]) % N_PLACES
                agent.learn(float(place == 0), ("place", place))
    return N_AGENTS * steps / (time.process_time() - start)


def _walk_in(checkout: Path, steps: int) -> float:
    command = [sys.executable, "-P", __file__, "--alone", str(steps)]
    environment = os.environ | {"PYTHONPATH": str(checkout)}
    return float(subprocess.run(command, env=environment, capture_output=True, check=True).stdout)


def measure(quick: bool, against: Path | None = None) -> list["Result"]:
    """Return the rate, and its ratios to plain Python and to another checkout."""
    from benchmarks.harness import Result, one_core  # The other checkout runs this file alone.

    steps, turns = (500, 3) if quick else (2000, 5)
    with one_core():
        rounds = [
            (walk(False, steps), walk(True, steps), _walk_in(against, steps) if against else 1.0)
            for _ in range(turns)
        ]
    ours, plain, theirs = map(statistics.median, zip(*rounds, strict=True))
    return [
        Result("LearningAgent.act and learn", ours, "a second"),
        Result("against a Q-learner in a dict", ours / plain, "×"),
        *([Result(f"against {against}", ours / theirs, "×")] if against else []),
    ]


@click.command()
@click.option("--against", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--quick", is_flag=True, help="Take fewer turns.")
@click.option("--alone", type=int, hidden=True)
def main(against: Path | None, quick: bool, alone: int | None) -> None:
    """Measure the rate beside plain Python, and beside the checkout in --against."""
    if against and not (against / "mesa_learners").is_dir():
        raise click.BadParameter("it has no folder mesa_learners", param_hint="--against")
    click.echo(walk(False, alone) if alone else "\n".join(map(str, measure(quick, against))))


if __name__ == "__main__":
    main()
