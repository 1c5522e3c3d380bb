"""M-MULA's agent: a Dyna learner, and a controller that picks whose model it rehearses."""

import math
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from mesa_learners.agent import LearningAgent
from mesa_learners.controllers.base import Controller
from mesa_learners.controllers.rehearsal import BY_ROULETTE, NOBODY, Rehearsal, pick_place
from mesa_learners.jit.compiling import rule
from mesa_learners.learners.base import Choice, Payoffs
from mesa_learners.learners.dyna.learner import DynaLearner
from mesa_learners.learners.dyna.memory import Memory, is_full
from mesa_learners.learners.dyna.pool import Pool
from mesa_learners.learners.dyna.replay import Recency, replay
from mesa_learners.learners.dyna.similarity import fill_similarities
from mesa_learners.learners.dyna.steps import observe, plan
from mesa_learners.overrides import Watched, is_stock, stock
from mesa_learners.parameters import ParameterError

_NO_SIMILARITIES = np.ones(0)


@rule
def learn_and_rehearse(
    learners: Any,
    memory: Memory,
    pool: Pool | None,
    recency: Recency | None,
    fits: Any,
    q: Any,
    controllers: Any,
    similarities: Any,
    reward: float,
    successor: int,
    done: bool,
) -> bool:
    """Do steps 5 to 8 of Figure 4 as a stock `DynaAgent` does. Say whether the memory is full."""
    learner, controller = learners[0], controllers[0]
    rescored = observe(learners, memory, pool, recency, fits, q, reward, successor, done)
    plan(learners, memory, pool, recency, q)
    if rescored and controller.rule >= BY_ROULETTE:
        fill_similarities(fits, learner.measure, similarities)
    controller.picked = pick_place(controller, similarities)
    if controller.picked >= 0:
        fits[controller.picked].rehearsals += 1
        replay(learner, memory, q, fits[controller.picked].user, learner.planning_steps)
    return is_full(memory.usage, len(memory.successors))


class DynaAgent(LearningAgent, Watched):
    """M-MULA: the learner evaluates its past users, and the controller picks one to rehearse.

    Call `meet` when the user changes, and then `act` and `learn` as for any `LearningAgent`.
    Override `similarity` to compare users your own way.

    Attributes:
        rehearsed: The user whose model was rehearsed after the last step, or `None`.
    """

    evaluation: Any
    rehearsed: Any = None
    _checked: Any = None

    def __init__(
        self,
        model: Any,
        learner: DynaLearner | None = None,
        controller: Rehearsal | None = None,
        *arguments: Any,
        **options: Any,
    ) -> None:
        super().__init__(model, learner, controller or Rehearsal(), *arguments, **options)

    @property
    def rehearsals(self) -> dict[Any, int]:
        """How often each other user's model has been rehearsed since the user last changed."""
        learner = self._served_learner()
        counts = learner._current_fits()["rehearsals"].tolist()
        return dict(zip(learner.others, counts, strict=True))

    def is_stock(self) -> bool:
        """Say whether compiled loops may stand in for this agent and its parts."""
        methods = ("meet", "act", "learn", "choose", "filter", "evaluate", "similarity")
        return (
            is_stock(self, *methods)
            and self.learner.is_stock()
            and self.controller.is_stock()
            # The compiled step knows the similarity of models, and not that of a pool's groups.
            and (self.controller.rule < BY_ROULETTE or self.learner._most_groups == 1)
        )

    @stock
    def meet(self, user: Hashable) -> None:
        """Turn to a user, new or known. A step that is unfinished waits for its user's return."""
        learner, choice = self._served_learner(), self._choice
        if learner._user < 0 or learner._users.find(user) != learner._user:
            learner._users.check_new(user)
            step: tuple[Any, ...]
            if not choice.is_credited:
                step = choice, self.state, self.action, self._waiting, self._awaits_reward
                self._unfinished[learner.user] = step
            self._choice, self._waiting, self._awaits_reward = Choice(), None, False
            learner.serve(self._choice)
        learner.meet(user)
        if step := self._unfinished.pop(user, ()):
            self._choice, self.state, self.action, self._waiting, self._awaits_reward = step
            learner.serve(self._choice)
        self.rehearsed = None
        self.controller._set_picked(None)

    @stock
    def learn(
        self,
        reward: float,
        next_state: Hashable = None,
        others: Sequence[Any] = (),
        done: bool = False,
        allowed: Iterable[Hashable] | None = None,
        payoffs: Payoffs | None = None,
    ) -> None:
        """Learn from the last action, and then from the model of the user who is picked."""
        super().learn(reward, next_state, others, done, allowed, payoffs)
        self.rehearsed = None
        if not self._is_learning() or self.evaluation is _NO_SIMILARITIES:
            return
        fits = self.learner._current_fits()
        if self.controller.similarities.shape != fits.shape:
            raise ValueError(
                f"{type(self).__name__}.evaluate should return a number for each of "
                f"learner.others; got {self.evaluation!r}"
            )
        if self.controller.picked is not None:
            fits["rehearsals"][self.controller.picked] += 1
            self._note_rehearsed()
            self.learner.rehearse(self.rehearsed)

    @stock
    def evaluate(self, others: Sequence[Any]) -> Any:
        """Return the `similarity` of each of `learner.others`.

        For a controller that picks blindly it is 1, and for one that picks nobody it is empty.
        """
        if is_stock(self, "similarity"):
            is_stock_controller = self.controller.is_stock()
            return self._stock_evaluation() if is_stock_controller else self.learner.similarities()
        similarities = [self.similarity(user) for user in self.learner.others]
        for value in similarities:
            if not isinstance(value, int | float | np.number) or not 0 <= value < math.inf:
                raise ValueError(
                    f"{type(self).__name__}.similarity should return a finite number that is "
                    f"at least 0; got {value!r}"
                )
        return np.array(similarities, float)

    @stock
    def similarity(self, other: Hashable) -> float:
        """Return how well another user's model fits the current user's. It is never negative."""
        return float(self.learner.similarities()[self.learner.others.index(other)])

    def _start_afresh(self) -> None:
        super()._start_afresh()
        self._unfinished: dict[Hashable, tuple[Any, ...]] = {}

    def _runs_compiled(self) -> bool:
        """Return `is_stock()`, which is worked out again only when something has changed."""
        parts = (Watched.edits, self._learner, self._controller)
        if parts != self._checked:
            self._was_stock, self._checked = self.is_stock(), parts
        return self._was_stock

    def _served_learner(self) -> DynaLearner:
        learner: DynaLearner = self.learner
        if learner._choice is not self._choice:
            learner.serve(self._choice)
        return learner

    def _learn_compiled(self, state: int, action: int, *outcome: Any) -> None:
        """Learn from a step of the current user in one compiled call. The agent must be stock."""
        learner: DynaLearner = self._learner
        controller = self._controller
        similarities = self._stock_evaluation()
        arrays = learner._arrays_for(state, action)
        # Written to `vars`, since `Watched.__setattr__` would show in the time of a step.
        if not learn_and_rehearse(*arrays, controller._store.array, similarities, *outcome):
            vars(learner)["_has_room"] = True
        if controller.rule != NOBODY:
            vars(self)["evaluation"] = vars(controller)["similarities"] = similarities
            self._note_rehearsed()

    def _stock_evaluation(self) -> Any:
        if self._controller.rule == NOBODY:
            return _NO_SIMILARITIES
        if self._controller.rule < BY_ROULETTE:
            return np.ones(len(self._learner._current_fits()))
        return self._learner.similarities()

    def _note_rehearsed(self) -> None:
        place, learner = self._controller.picked, self._learner
        self.rehearsed = None if place is None else learner._users[learner._fits["user"][place]]

    def _check_learner(self, learner: Any) -> None:
        if not isinstance(learner, DynaLearner):
            raise ParameterError({"learner": f"should be a DynaLearner; got {learner!r}"})

    def _check_controller(self, controller: Controller, model: Any) -> None:
        if not isinstance(controller, Rehearsal):
            raise ParameterError({"controller": f"should be a Rehearsal; got {controller!r}"})
        super()._check_controller(controller, model)
