"""Which user the agent is with at each step, and when that user's maze changes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from maze_model.parameters import MazeParameters
from maze_model.users import Population, User
from mesa_learners.jit.streams import generator_for
from mesa_learners.learners.live import Values


@dataclass
class Progress:
    """How far the agent has got with one user, whose exact action values are `optimal`."""

    user: User
    optimal: Values
    state: int
    episode_age: int = 0
    steps: int = 0
    visits: int = 0


class Schedule:
    """Cuts a run into stretches, in each of which the user, the goals and the walls stay the same.

    Attributes:
        progress: That of each user met so far.
    """

    def __init__(self, parameters: MazeParameters, population: Population, run_seed: int) -> None:
        self._parameters, self._population = parameters, population
        self._order = _visiting_order(parameters, run_seed)
        self._visits = self._left_in_visit = 0
        self.progress: list[Progress] = []

    def next_stretch(self) -> tuple[Progress, int, bool]:
        """Return the next stretch's user, its number of steps, and whether it begins a visit."""
        given, is_new_visit = self._parameters, self._left_in_visit == 0
        self._visits += is_new_visit
        number = int(self._order[self._visits - 1])
        if number == len(self.progress):
            user = self._population.user(number)
            self.progress.append(Progress(user, user.optimal_q(given.discount), user.maze.start))
        progress = self.progress[number]
        if is_new_visit:
            progress.visits += 1
            due = given.steps_per_user * progress.visits // given.visits
            self._left_in_visit = due - progress.steps
        self._change_maze(progress)
        length = self._left_in_visit
        if period := given.drift_period:
            length = min(length, period - progress.steps % period)
        if progress.steps < given.change_step:
            length = min(length, given.change_step - progress.steps)
        progress.steps += length
        self._left_in_visit -= length
        return progress, length, is_new_visit

    def _change_maze(self, progress: Progress) -> None:
        given, user = self._parameters, progress.user
        if given.drift_period and progress.steps // given.drift_period > user.drifts:
            user = self._population.drifted(user)
        if progress.steps == given.change_step > 0:
            user = self._population.with_changed_walls(user)
        if user is not progress.user:
            progress.user, progress.optimal = user, user.optimal_q(given.discount)
            if user.ends[progress.state]:
                progress.state, progress.episode_age = user.maze.start, 0


def _visiting_order(given: MazeParameters, run_seed: int) -> NDArray[np.intp]:
    """Return the user of each visit. Users are numbered in the order of their first visits."""
    order = np.tile(np.arange(given.n_users), given.visits)
    if given.user_order == "random":
        generator_for(run_seed, 0, "order").shuffle(order)
        order = np.unique(order, return_index=True)[1].argsort().argsort()[order]
    return order
