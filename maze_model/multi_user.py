"""The maze's methods on any problem with users, states and a few actions."""

import threading
from collections.abc import Hashable, Iterable, Iterator, Sequence
from os import PathLike
from typing import Any, Self

import pandas as pd

from maze_model.agents import MazeAgent, MethodSettings, methods
from maze_model.logs import read_log
from mesa_learners.learners.base import checked_reward
from mesa_learners.learners.dyna import storage
from mesa_learners.learners.files import as_labels, read_archive, write_archive
from mesa_learners.learners.live import Values
from mesa_learners.model import LearningModel

FORMAT, VERSION = "mesa-learners multi-user learner", 2
_CONTROLLER_FIELDS = ("stream", "turns")

Allowed = Iterable[Hashable] | None


class _Setting:
    """An attribute that is passed on to where it takes effect."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, owner: "MultiUserLearner | None", _: type) -> Any:
        if owner is None:
            return self
        return getattr(owner.agent.learner, self.name, getattr(owner.settings, self.name))

    def __set__(self, owner: "MultiUserLearner", value: Any) -> None:
        if self.name in ("method", "mean_start", "similarity"):
            raise AttributeError(
                f"{self.name} is fixed. Write MultiUserLearner(actions, {self.name}={value!r})."
            )
        with owner._lock:
            setattr(owner.agent.learner, self.name, value)


class MultiUserLearner:
    """Give it a user and a state to get an action, and then tell it the outcome.

    Users and states are any hashable values, and need not be known beforehand. Users' turns
    may be interleaved, and may come from several threads.

    Args:
        actions: The actions, or their number.
        n_states: The number of states, if they are 0, 1, 2 and so on.
        method: The name of any of `maze_model.methods`.
        seed: The seed of every random choice.
        **settings: `planning_steps`, `learning_rate`, `discount`, `epsilon`, `forgetting`,
            `similarity` and `mean_start`, as in `MazeModel`. Each is an attribute too.
    """

    def __init__(
        self,
        actions: int | Sequence[Hashable],
        n_states: int | None = None,
        *,
        method: str = "mula-pooled",
        seed: int | None = None,
        **settings: Any,
    ) -> None:
        self._settings = MethodSettings.check(settings | {"method": method})
        model = LearningModel(run_seed=seed)
        self._agent = methods[self._settings.method](model, self._settings, actions, n_states)
        # Each user's last state and action; and its reward, while that awaits the next state.
        self._waiting: dict[Hashable, tuple[Any, ...]] = {}
        self._lock = threading.RLock()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_lock"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.RLock())

    @property
    def agent(self) -> MazeAgent:
        """The agent that does the work. Its `learner` holds the tables and the models."""
        return self._agent

    @property
    def settings(self) -> MethodSettings:
        """The settings that the learner was made with."""
        return self._settings

    @property
    def learning(self) -> bool:
        """While it is false, outcomes change nothing, and nothing new is sought out."""
        return bool(self._agent.learning)

    @learning.setter
    def learning(self, is_learning: bool) -> None:
        self._agent.learning = bool(is_learning)

    @property
    def users(self) -> list[Any]:
        """The users met so far, in order."""
        with self._lock:
            return list(self._agent.learner.users)

    def act(self, user: Hashable, state: Hashable, allowed: Allowed = None) -> Any:
        """Return an action for a user in a state, and keep both for that user's next `learn`.

        If `allowed` is given, the state's other actions are forbidden to this user from now on.
        """
        with self._lock:
            agent = self._agent
            learner, is_compiled = agent._learner, self._meet(user)
            number = learner.state_number(state)
            if allowed is not None:
                allowed = list(allowed) if isinstance(allowed, Iterator) else allowed
                learner.allow(state, allowed)
            if len(earlier := self._waiting.get(user, ())) == 3:
                left, taken, reward = earlier
                self._credit(is_compiled, left, taken, reward, state, False)
                del self._waiting[user]
            if is_compiled:
                action = learner._actions.values[
                    learner._pick_by(number, None, bool(agent.learning))
                ]
            else:
                action = agent.act(state) if allowed is None else agent.act(state, allowed=allowed)
            self._waiting[user] = state, action
            return action

    def learn(
        self,
        user: Hashable,
        reward: float,
        next_state: Hashable = None,
        done: bool = False,
        allowed: Allowed = None,
    ) -> None:
        """Learn from what followed a user's last action. If `done`, the episode has ended.

        Without a next state, the update is finished by the user's next `act`. `allowed` names
        the actions of the next state.
        """
        with self._lock:
            if len(step := self._waiting.get(user, ())) != 2:
                raise ValueError(f"user: {user!r} has no action to learn from; call act first")
            state, action = step
            if next_state is None and state is not None and not done and allowed is None:
                step += (checked_reward(reward),)
                if self._agent.learning:
                    self._waiting[user] = step
                    return
            else:
                self.observe(user, state, action, reward, next_state, done, allowed)
            del self._waiting[user]

    def observe(
        self,
        user: Hashable,
        state: Hashable,
        action: Hashable,
        reward: float,
        next_state: Hashable = None,
        done: bool = False,
        allowed: Allowed = None,
    ) -> None:
        """Learn from a step whose action was picked elsewhere, such as one from a log."""
        reward = checked_reward(reward)
        if next_state is None and state is not None and not done:
            raise ValueError("next_state: is needed, unless the episode has ended (done=True)")
        with self._lock:
            is_compiled = self._meet(user)
            if allowed is not None and not done:
                self._agent.learner.allow(next_state, allowed)
            self._credit(is_compiled, state, action, reward, next_state, bool(done))

    def observe_log(self, log: pd.DataFrame) -> None:
        """Learn from each row of a log, in order; or from none, if one is bad.

        The columns are `user`, `state`, `action`, `reward`, `next_state` and `done`. Either of
        the last two can be left out, and any others are ignored.
        """
        with self._lock:
            learner = self._agent.learner
            for step in read_log(log, learner._states, learner._actions):
                self.observe(*step)

    def values(self, user: Hashable, state: Hashable) -> Values:
        """Return a copy of what a known user's actions were learned to be worth in a state."""
        with self._lock:
            return self._agent.learner.values_of(user, state)  # type: ignore[no-any-return]

    def best_action(self, user: Hashable, state: Hashable) -> Any:
        """Return the best action of those that have been tried, without exploring or learning."""
        with self._lock:
            return self._agent.learner.best_action(user, state)

    def similarities(self, user: Hashable) -> pd.Series:
        """Return how alike each other user is to a known one, from 0 to 1, the most alike first."""
        with self._lock:
            learner = self._agent.learner
            learner._users.index(user)
            self._meet(user)
            others = pd.Index(learner.others, name="user", tupleize_cols=False)
            found = pd.Series(learner.similarities(), others, name="similarity")
            return found.sort_values(ascending=False, kind="stable")

    def save(self, path: str | PathLike[str]) -> None:
        """Write a file from which `load` continues exactly. An old file survives a failure."""
        with self._lock:
            learner, controller = self._agent.learner, self._agent.controller
            states = learner._states
            header = {
                "settings": dict(self._settings),
                "learning": self.learning,
                "actions": list(learner.actions),
                "n_states": None if states.is_open else len(states),
                "states": list(states) if states.is_open else [],
                "users": self.users,
                "waiting": list(self._waiting.items()),
            }
            arrays = {name: controller._store.array[name] for name in _CONTROLLER_FIELDS}
            write_archive(path, FORMAT, VERSION, header, storage.to_arrays(learner) | arrays)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Return the learner that `save` wrote. Nothing in the file is run as code."""
        with read_archive(path, FORMAT, VERSION, "MultiUserLearner") as (header, arrays):
            loaded = cls(as_labels(header["actions"]), header["n_states"], **header["settings"])
            learner, controller = loaded.agent.learner, loaded.agent.controller
            for labels, name in ((learner._users, "users"), (learner._states, "states")):
                for label in as_labels(header[name]):
                    labels.add(label)
            storage.restore(learner, arrays, header["version"])
            for name in _CONTROLLER_FIELDS:
                controller._store.array[name] = arrays[name]
            loaded._waiting = {user: (*step,) for user, step in as_labels(header["waiting"])}
            loaded.learning = header.get("learning", True)
        return loaded

    def _meet(self, user: Hashable) -> bool:
        """Turn to a user, and say whether compiled code may stand in for the agent."""
        agent = self._agent
        if not agent._runs_compiled():
            agent.meet(user)
            return False
        learner = agent._learner
        number = learner._users.find(user)
        learner._turn_to(number if number >= 0 else learner._add_user(user))
        return True

    def _credit(
        self, is_compiled: bool, state: Any, action: Any, reward: float, following: Any, done: bool
    ) -> None:
        """Have the current user learn from one step."""
        agent = self._agent
        learner = agent._learner
        if not is_compiled:
            learner.remember(state, action)
            agent.state, agent.action = state, action
            agent.learn(reward, following, done=done)
            return
        column, row = learner._actions.index(action), learner.state_number(state)
        if agent.learning:
            successor = row if done and following is None else learner.state_number(following)
            agent._learn_compiled(row, column, reward, successor, done)


for _name in MethodSettings.model_fields:
    setattr(MultiUserLearner, _name, _Setting(_name))
