"""One learner, many users, on Gymnasium's toy-text environments.

Each user skates on a FrozenLake that is slippery to a different degree. The script prints how
far each method's table ends from the exact values, and then teaches one user to drive the Taxi.

Run it with `python examples/toy_text.py`, after `pip install "mesa-learners[gymnasium]"`.
"""

import gymnasium
import numpy as np

from maze_model import MultiUserLearner, optimal_q

GRIP = {"ann": 0.8, "bo": 0.7, "cy": 0.9, "di": 0.75, "ed": 0.85}


def teach(learner: MultiUserLearner, user: str, env: gymnasium.Env, steps: int) -> list[float]:
    """Let the learner act for a user, and return the total reward of each episode."""
    state, _ = env.reset(seed=len(learner.users))
    totals = [0.0]
    for _ in range(steps):
        state, reward, terminated, truncated, _ = env.step(learner.act(user, state))
        # A time limit cuts an episode short, but the state that it leaves still has a value.
        learner.learn(user, reward, state, done=terminated)
        totals[-1] += reward
        if terminated or truncated:
            state, _ = env.reset()
            totals.append(0.0)
    return totals[:-1]


def lake_error(method: str) -> float:
    """Return the RMSE of the last user's table, after 1,000 steps with each user."""
    learner = MultiUserLearner(actions=4, n_states=16, method=method, seed=1)
    for user, grip in GRIP.items():
        env = gymnasium.make("FrozenLake-v1", success_rate=grip)
        teach(learner, user, env, steps=1000)
    table = np.array([learner.values(user, state) for state in range(16)])
    return float(np.sqrt(np.mean((table - optimal_q(env.unwrapped.P, discount=0.95)) ** 2)))


def taxi_reward() -> float:
    """Return the mean reward of the last 100 trips. The best driver earns about 8."""
    learner = MultiUserLearner(actions=6, planning_steps=50, epsilon=0, seed=1)
    return float(np.mean(teach(learner, "ann", gymnasium.make("Taxi-v4"), steps=15_000)[-100:]))


if __name__ == "__main__":
    for method in ("dyna", "mula-roulette", "mula-pooled"):
        print(f"FrozenLake RMSE, {method}: {lake_error(method):.3f}")
    print(f"Taxi reward per trip, mula-pooled: {taxi_reward():.1f}")
