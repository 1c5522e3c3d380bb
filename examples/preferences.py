"""Users who come in kinds, each with favorite actions: where learning from the alike pays.

100 users each make 50 choices among 8 actions, in one of 5 states. For each kind and state one
action pays with chance 0.9, and the others with chances from 0.05 to 0.4. The score is the mean
chance of the actions taken in the second half: 0.9 at best, and 0.31 at random.

Run it with `python examples/preferences.py [RUNS]`.
"""

import sys
from functools import partial

import numpy as np
from scipy.stats import sem

from maze_model import MultiUserLearner

STATES, ACTIONS, USERS, CHOICES = 5, 8, 100, 50
# The settings of mula-kindred were chosen on seeds 0 to 39.
FIRST_SEED = 1000


def serve(learner: MultiUserLearner, n_kinds: int, seed: int, interleaved: bool = False) -> float:
    """Let a learner serve the users, each named (kind, number), and return its score."""
    draws = np.random.default_rng(seed)
    chances = draws.uniform(0.05, 0.4, (n_kinds, STATES, ACTIONS))
    np.put_along_axis(chances, draws.integers(ACTIONS, size=(n_kinds, STATES, 1)), 0.9, axis=2)
    users = list(zip(draws.integers(n_kinds, size=USERS).tolist(), range(USERS), strict=True))
    turns = np.repeat(range(USERS), CHOICES)
    taken = []
    for turn in draws.permutation(turns) if interleaved else turns:
        user, state = users[turn], int(draws.integers(STATES))
        taken.append(chances[user[0], state, learner.act(user, state)])
        learner.learn(user, float(draws.random() < taken[-1]), done=True)
    return float(np.mean(taken[len(taken) // 2 :]))


def serve_own_tastes(learner: MultiUserLearner, seed: int) -> float:
    """Return the share of the best reward earned from 10 users who have nothing in common."""
    shares = []
    for user, rewards in enumerate(np.random.default_rng(seed).random((10, ACTIONS))):
        for _ in range(300):
            reward = rewards[learner.act(user, "only")]
            learner.learn(user, reward, done=True)
            shares.append(reward / rewards.max())
    return float(np.mean(shares))


if __name__ == "__main__":
    seeds = range(FIRST_SEED, FIRST_SEED + (int(sys.argv[1]) if len(sys.argv) > 1 else 20))
    tasks = {
        "1 kind": partial(serve, n_kinds=1),
        **{f"{n} kinds": partial(serve, n_kinds=n) for n in (4, 10, 30)},
        "4 kinds, interleaved": partial(serve, n_kinds=4, interleaved=True),
        "Own tastes": serve_own_tastes,
    }
    print("| Method |", " | ".join(tasks), "|\n" + "|---" * (len(tasks) + 1) + "|")
    for method in ("mula-roulette", "mula-pooled", "mula-kindred"):
        cells = []
        for task in tasks.values():
            scores = [task(MultiUserLearner(ACTIONS, method=method, seed=s), seed=s) for s in seeds]
            cells.append(f"{np.mean(scores):.3f} ± {sem(scores):.3f}")
        print(f"| `{method}` | {' | '.join(cells)} |")
