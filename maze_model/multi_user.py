"""The maze's methods on any problem with users, states and a few actions."""

import json
import os
import tempfile
import zipfile
import zlib
from collections.abc import Hashable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np

from maze_model.agents import MethodSettings, methods
from mesa_learners.learners.dyna import storage
from mesa_learners.learners.dyna.learner import Values
from mesa_learners.learners.dyna.settings import checked_reward
from mesa_learners.model import LearningModel

FORMAT, VERSION = "mesa-learners multi-user learner", 1
_DAMAGE = (ValueError, LookupError, TypeError, EOFError, zipfile.BadZipFile, zlib.error)


class MultiUserLearner:
    """Give it a user and a state to get an action, and then tell it the outcome.

    Users and states are any hashable values, and need not be known beforehand. Users' turns
    may be interleaved.

    Args:
        actions: The actions, or their number.
        n_states: The number of states, if they are 0, 1, 2 and so on.
        method: The name of any of `maze_model.methods`.
        seed: The seed of every random choice.
        **settings: `planning_steps`, `learning_rate`, `discount`, `epsilon`, `forgetting`,
            `similarity` and `mean_start`, as in `MazeModel`.

    Attributes:
        agent: The agent that does the work. Its `learner` holds the tables and the models.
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
        self.settings = MethodSettings.check(settings | {"method": method})
        model = LearningModel(run_seed=seed)
        self.agent = methods[self.settings.method](model, self.settings, actions, n_states)
        self._waiting: dict[Hashable, tuple[Hashable, Hashable]] = {}

    @property
    def users(self) -> list[Any]:
        """The users met so far, in order."""
        return list(self.agent.learner.users)

    def act(self, user: Hashable, state: Hashable) -> Any:
        """Return an action for a user in a state, and keep both for that user's next `learn`."""
        self.agent.meet(user)
        action = self.agent.act(state)
        self._waiting[user] = state, action
        return action

    def learn(
        self, user: Hashable, reward: float, next_state: Hashable, done: bool = False
    ) -> None:
        """Learn from what followed a user's last action. If `done`, the episode has ended."""
        if user not in self._waiting:
            raise ValueError(f"user: {user!r} has no action to learn from; call act first")
        self.observe(user, *self._waiting[user], reward, next_state, done)
        del self._waiting[user]

    def observe(
        self,
        user: Hashable,
        state: Hashable,
        action: Hashable,
        reward: float,
        next_state: Hashable,
        done: bool = False,
    ) -> None:
        """Learn from a step whose action was picked elsewhere, such as one from a log."""
        agent, reward = self.agent, checked_reward(reward)
        agent.meet(user)
        agent.learner.remember(state, action)
        agent.state, agent.action = state, action
        agent.learn(reward, next_state, done=done)

    def values(self, user: Hashable, state: Hashable) -> Values:
        """Return a copy of a known user's action values in a state; zeros in a new state."""
        q, states = self.agent.learner.q_of(user), self.agent.learner.states
        if states.is_open and state not in states:
            return np.zeros(q.shape[1])
        return np.array(q[states.index(state)])

    def best_action(self, user: Hashable, state: Hashable) -> Any:
        """Return the first action of the highest value, without exploring or learning."""
        return self.agent.learner.actions[int(self.values(user, state).argmax())]

    def save(self, path: str | PathLike[str]) -> None:
        """Write a file from which `load` continues exactly. An old file survives a failure."""
        learner, path = self.agent.learner, Path(path).resolve()
        header = {
            "format": FORMAT,
            "version": VERSION,
            "settings": dict(self.settings),
            "actions": list(learner.actions),
            "n_states": None if learner.states.is_open else len(learner.states),
            "states": list(learner.states) if learner.states.is_open else [],
            "users": self.users,
            "waiting": list(self._waiting.items()),
        }
        arrays: dict[str, Any] = storage.to_arrays(self.agent)
        arrays["header"] = np.frombuffer(json.dumps(header, default=_plain).encode(), np.uint8)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            draft = Path(folder, "learner.npz")
            np.savez_compressed(draft, allow_pickle=False, **arrays)
            os.replace(draft, path)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Return the learner that `save` wrote. Nothing in the file is run as code."""
        with Path(path).open("rb") as file:
            try:
                with np.lib.npyio.NpzFile(file) as archive:
                    arrays = dict(archive)
                header = json.loads(arrays["header"].tobytes())
                is_ours, is_newer = header["format"] == FORMAT, header["version"] > VERSION
            except _DAMAGE:
                is_ours = False
        if not is_ours:
            raise ValueError(f"{path} is not a saved MultiUserLearner, or is damaged.")
        if is_newer:
            raise ValueError(
                f"{path} is in version {header['version']} of the format, and this release "
                f"reads up to version {VERSION}. Upgrade mesa-learners."
            )
        try:
            return cls._restored(header, arrays)
        except _DAMAGE as error:
            raise ValueError(f"{path} cannot be loaded: {error}") from error

    @classmethod
    def _restored(cls, header: dict[str, Any], arrays: storage.Arrays) -> Self:
        loaded = cls(_tuples(header["actions"]), header["n_states"], **header["settings"])
        learner = loaded.agent.learner
        for user in _tuples(header["users"]):
            learner.users.add(user)
        for state in _tuples(header["states"]):
            learner.states.add(state)
        storage.restore(loaded.agent, arrays)
        loaded._waiting = dict(_tuples(header["waiting"]))
        return loaded


def _plain(label: Any) -> Any:
    if isinstance(label, np.number | np.bool_):
        return label.item()
    raise ValueError(
        f"Cannot save {label!r}: users, states and actions must be numbers, strings, None or "
        "tuples of these."
    )


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value
