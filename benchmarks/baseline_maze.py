"""The maze baseline: Dyna-Q on Sutton's maze in plain Python lists, with nothing recorded."""

import random

from maze_model.maze import SUTTON, Maze


def run(steps: int, planning_steps: int = 50) -> int:
    """Take some real steps, and return the number of Q updates made."""
    maze = Maze(SUTTON)
    moves, goal, state = maze.moves.tolist(), maze.goals[0], maze.start
    q = [[0.0] * 4 for _ in moves]
    draws = random.Random(0)
    draw = draws.random
    # The model holds the rows of the table themselves, which saves planning a look-up.
    history: dict[tuple[int, int], list[tuple[float, list[float]]]] = {}
    tried = []
    for _ in range(steps):
        values = q[state]
        bar = max(values) if draw() >= 0.1 else min(values)
        action = draws.choice([way for way, value in enumerate(values) if value >= bar])
        reached = moves[state][action]
        reward = 100.0 if reached == goal else 0.0
        values[action] += 0.1 * (reward + 0.95 * max(q[reached]) - values[action])
        if (state, action) not in history:
            history[state, action] = []
            tried.append((values, action, history[state, action]))
        history[state, action].append((reward, q[reached]))
        for row, way, outcomes in draws.choices(tried, k=planning_steps):
            paid, ahead = outcomes[int(draw() * len(outcomes))]
            row[way] += 0.1 * (paid + 0.95 * max(ahead) - row[way])
        state = maze.start if reached == goal else reached
    return steps * (1 + planning_steps)
