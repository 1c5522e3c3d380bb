"""The El Farol bar: a night out is good unless too much of the town has the same idea.

Nobody is told the capacity, and attendance still settles near it.
"""

from mesa_learners.games import ElFarol


def late_attendance(capacity: float, run_seed: int = 1) -> float:
    """Return how many of 100 go, on average over the last 1000 of 3000 nights."""
    model = ElFarol(
        capacity=capacity,
        policy="epsilon-greedy",
        epsilon=0.05,
        learning_rate=0.05,
        run_seed=run_seed,
    )
    return model.run(3000)["go"].tail(1000).mean()


if __name__ == "__main__":
    for capacity in (0.3, 0.6, 0.8):
        print(f"{late_attendance(capacity):.1f} go to a bar that holds {100 * capacity:.0f}")
