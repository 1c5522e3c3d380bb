"""Sutton and Barto's blocking and shortcut mazes (Examples 8.2 and 8.3): Dyna-Q against Dyna-Q+.

Run it with `python examples/changing_walls.py`. It draws `changing_walls.png`.
"""

import pandas as pd

from maze_model import MazeModel


def with_wall(wall: str) -> str:
    """Return the 6 × 9 maze whose fourth row is this."""
    return f"........G\n.........\n.........\n{wall}\n.........\n...S.....\n"


GAP_RIGHT, GAP_LEFT, BOTH_GAPS = map(with_wall, ("########.", ".########", ".#######."))
MAZES = {
    "Blocking maze": (GAP_RIGHT, GAP_LEFT, 1000, 3000),
    "Shortcut maze": (GAP_LEFT, BOTH_GAPS, 3000, 6000),
}


def goals_reached(name: str, method: str, runs: int = 20) -> pd.Series:
    """Return the mean number of goals reached by each step."""
    maze, changed_maze, change_step, steps = MAZES[name]
    frames = [
        MazeModel(
            method=method,
            maze=maze,
            changed_maze=changed_maze,
            change_step=change_step,
            steps_per_user=steps,
            stochastic_cells=0,
            n_users=1,
            planning_steps=50,
            learning_rate=1,
            forgetting=1,  # The book's model keeps only the last outcome.
            run_seed=seed,
        ).run()
        for seed in range(runs)
    ]
    return pd.concat(frames).groupby("step")["episodes"].mean().cumsum()


if __name__ == "__main__":
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.5), layout="constrained")
    for axes, name in zip(figure.subplots(1, 2), MAZES, strict=True):
        for method, label in (("dyna-plus", "Dyna-Q+"), ("dyna", "Dyna-Q")):
            curve = goals_reached(name, method)
            axes.plot(curve, label=label)
            print(f"{name}, {label}: {curve.iloc[-1]:.0f} goals")
        axes.axvline(MAZES[name][2], color="gray", linestyle=":", label="the walls change")
        axes.set(title=name, xlabel="real steps", ylabel="goals reached")
        axes.legend()
    figure.savefig("changing_walls.png")
