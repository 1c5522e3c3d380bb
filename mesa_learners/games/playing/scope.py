"""What a game's `@compiled` methods have as `self`, `me` and `others`."""

import functools
import inspect
import numbers
from typing import Any

import numpy as np

from mesa_learners.engine.scopes import generator_of, read_only
from mesa_learners.engine.world import FIRST_VARIABLE, SHARED, WORLD, agent_columns, others_as
from mesa_learners.jit import views
from mesa_learners.jit.code import check_method, code_of, methods_used, names_used
from mesa_learners.jit.storage import Storage, address_of
from mesa_learners.jit.views import Code, Column, View
from mesa_learners.overrides import Watched, is_compiled

Key = tuple[bool, str]
"""Whether a constant is read from `self.parameters`, and its name."""
Shape = tuple[str, Any]
HOOKS = ("update_world", "payoff", "observe")
# `run()` leaves Mesa's clock alone, so a method that read it would differ from `step()`.
_NOT_CONSTANTS = frozenset(
    ("steps", "time", "running", "cycle", "counts", "n_agents", "rng", "random", "parameters")
)


@functools.cache
def seen_view(n_actions: int, degree: int) -> View:
    """Return an agent as a game sees it."""
    columns = agent_columns(n_actions, is_writable=False)
    members: dict[str, Any] = {name: columns[name] for name in ("action", "state", "reward")}
    members["index"] = columns["place"]
    other = View("other", WORLD, "agents", members)
    return View("me", WORLD, "agents", members | {"_others": others_as(other, degree)})


class GameScope:
    """A game's compiled methods, and a copy for them of the attributes that they read.

    Attributes:
        compiled: The hooks that run compiled.
        names: All that they name.
        view: Their `self`.
    """

    def __init__(self, game: Any, storage: Storage) -> None:
        self._game, self._storage = game, storage
        cls: Any = type(game)
        rules = game._population.rules
        self.compiled = [h for h in HOOKS if h not in vars(game) and is_compiled(getattr(cls, h))]
        methods = methods_used(cls, *self.compiled)
        self.names = names_used(*methods.values())
        self._last: dict[Key, Any] = {}
        shapes = []
        for key, is_float in _readable(cls, self.names, Watched.edits):
            value = getattr(game.parameters if key[0] else game, key[1], self)
            if (shape := _shape_of(value, is_float)) is not None:
                shapes.append((key, shape))
        codes = tuple((name, code_of(each, True)) for name, each in methods.items())
        self.view, self._sources, n_fields = _game_view(
            len(rules.actions), tuple(rules.variables), codes, tuple(shapes)
        )
        storage.grow("constants", 1, n_fields)
        self._parameters = None
        self._attributes = [
            key for key in self._sources if not key[0] and key[1] not in game._parameter_names
        ]
        self.refresh()

    @property
    def attributes(self) -> list[str]:
        """The attributes that they read, other than parameters."""
        return [name for _, name in self._attributes]

    def check(self, seen: View) -> None:
        """Compile each hook by itself, so that an error can point at the user's line."""
        me = (View("world", WORLD, "world", {"me": views.Link(seen)}), "me")
        for hook in self.compiled:
            arguments = () if hook == "update_world" else (me, (seen, "_others"))
            check_method(self.view, hook, *arguments, gives_number=bool(arguments))

    def refresh(self) -> bool:
        """Copy what has changed on the model. Return `False` if that needs other code."""
        game = self._game
        keys: Any = self._attributes
        if game.parameters is not self._parameters:
            keys, self._parameters = self._sources, game.parameters
        for key in keys:
            value = getattr(game.parameters if key[0] else game, key[1])
            if value is not self._last.get(key, self) and not self._copy(key, value):
                return False
        return True

    def _copy(self, key: Key, value: Any) -> bool:
        (shape, member), storage = self._sources[key], self._storage
        if _shape_of(value, shape == ("f8", 0)) != shape:
            return False
        if isinstance(member, Column):
            storage.constants.column(member.number, member.kind)[0] = value
        elif isinstance(member, views.Array):
            array, first = np.ascontiguousarray(value, member.dtype), member.address.number
            storage.constants.cells[first:, 0][: 1 + array.ndim] = address_of(array), *array.shape
            storage.kept["constants", first] = array
            if array is not value and not isinstance(value, tuple):
                return True  # A list may change in place, so it is copied each time.
        self._last[key] = value
        return True


def _shape_of(value: Any, is_float: bool) -> Shape | None:
    """Return a value's kind and dimensions, "fixed" and itself, or `None` if it cannot be used."""
    if type(value) is float:
        return "f8", 0
    if isinstance(value, numbers.Real | np.bool_):
        is_whole = isinstance(value, numbers.Integral | np.bool_) and abs(int(value)) < 2**63
        return "i8" if is_whole and not is_float else "f8", 0
    if value is None or isinstance(value, str):
        return "fixed", value
    if isinstance(value, np.ndarray | list | tuple):
        if not isinstance(value, np.ndarray) and value and all(isinstance(v, str) for v in value):
            return "fixed", tuple(value)
        try:
            array = np.asarray(value)
        except ValueError:
            return None
        if array.dtype.kind in "biuf" and array.ndim:
            return "f8" if array.dtype.kind == "f" else "i8", array.ndim
    return None


@functools.lru_cache(maxsize=64)
def _readable(cls: Any, names: frozenset[str], _edits: int) -> list[tuple[Key, bool]]:
    """Return the parameters and attributes that some names may mean, and which are floats."""
    fields, found = cls.Parameters.model_fields, []
    for name in sorted(names):
        is_float = name in fields and fields[name].annotation is float
        if name in fields and "parameters" in names:
            found.append(((True, name), is_float))
        static = inspect.getattr_static(cls, name, None)
        # A property might follow the variables, which change while compiled code runs.
        is_live = isinstance(static, property) and name not in ("actions", "n_states")
        if not (
            is_live or inspect.isfunction(static) or name in _NOT_CONSTANTS | cls.variables.keys()
        ):
            found.append(((False, name), is_float))
    return found


@functools.cache
def _game_view(
    n_actions: int,
    variables: tuple[str, ...],
    codes: tuple[tuple[str, Code], ...],
    shapes: tuple[tuple[Key, Shape], ...],
) -> tuple[View, dict[Key, tuple[Shape, Any]], int]:
    """Return a game's `self`, the member for each constant, and the fields that those take."""
    sources: dict[Key, tuple[Shape, Any]] = {}
    n_fields = 0
    for key, (kind, detail) in shapes:
        member: Any = views.Constant(detail)
        if kind != "fixed":
            first = Column("constants", n_fields, "i8" if detail else kind, False, is_shared=True)
            member = views.Array(first, kind, detail) if detail else first
            n_fields += 1 + detail
        sources[key] = (kind, detail), member
    given = {name: member for (is_given, name), (_, member) in sources.items() if is_given}
    members = {
        **{name: member for (is_given, name), (_, member) in sources.items() if not is_given},
        **read_only(SHARED, "cycle", "n_agents"),
        **generator_of(None),
        **{
            name: Column("runs", field, "f8")
            for field, name in enumerate(variables, FIRST_VARIABLE)
        },
        **{name: views.Method(code) for name, code in codes},
        "n_actions": views.Constant(n_actions),
        "total_reward": views.columns(WORLD, "runs", is_writable=False)["total_reward"],
        "counts": views.Share("counts", views.Constant(n_actions)),
        "parameters": views.Link(View("parameters", WORLD, "constants", given)),
    }
    return View("game", WORLD, "runs", members), sources, n_fields
