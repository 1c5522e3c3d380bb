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
from mesa_learners.jit.views import Column, View
from mesa_learners.overrides import is_compiled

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
        self.compiled = [
            hook
            for hook in HOOKS
            if hook not in vars(game) and is_compiled(getattr(type(game), hook))
        ]
        methods = methods_used(type(game), *self.compiled)
        self.names = names_used(*methods.values())
        self._sources: dict[tuple[bool, str], tuple[Any, Any]] = {}
        self._n_fields = 0
        rules = game._population.rules
        members = _always_there(len(rules.actions), tuple(rules.variables))
        own = self._constants(game, sorted(self.names - members.keys() - _NOT_CONSTANTS))
        given = self._constants(game.parameters, sorted(self.names) * ("parameters" in self.names))
        codes = {name: views.Method(code_of(each, True)) for name, each in methods.items()}
        self.view = _game_view(tuple((members | own | codes).items()), tuple(given.items()))
        storage.grow("constants", 1, self._n_fields)
        self._parameters = None
        self._attributes = [
            key for key in self._sources if not key[0] and key[1] not in game._parameter_names
        ]
        self._last: dict[tuple[bool, str], Any] = {}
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

    def _constants(self, owner: Any, names: list[str]) -> dict[str, Any]:
        members, is_parameters = {}, owner is not self._game
        fields = self._game.Parameters.model_fields
        for name in names:
            if is_parameters or name in self._game._parameter_names:
                if name not in fields:
                    continue
            else:
                found = inspect.getattr_static(owner, name, _shape_of)
                # A property might follow the variables, which change while compiled code runs.
                is_live = isinstance(found, property) and name not in ("actions", "n_states")
                if is_live or (inspect.isroutine(found) and not hasattr(found, "attrname")):
                    continue
            value = getattr(owner, name)
            is_float = name in fields and fields[name].annotation is float
            if (shape := _shape_of(value, is_float)) is not None:
                members[name] = self._member(shape)
                self._sources[is_parameters, name] = shape, members[name]
        return members

    def _member(self, shape: tuple[str, Any]) -> Any:
        kind, detail = shape
        if kind == "fixed":
            return views.Constant(detail)
        field = self._n_fields
        self._n_fields += 1 + detail
        if not detail:
            return Column("constants", field, kind, is_writable=False, is_shared=True)
        address = Column("constants", field, "i8", is_writable=False, is_shared=True)
        return views.Array(address, kind, detail)

    def _copy(self, key: tuple[bool, str], value: Any) -> bool:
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


def _shape_of(value: Any, is_float: bool) -> tuple[str, Any] | None:
    """Return a value's kind and dimensions, "fixed" and itself, or `None` if it cannot be used."""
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


@functools.cache
def _always_there(n_actions: int, variables: tuple[str, ...]) -> dict[str, Any]:
    return {
        **read_only(SHARED, "cycle", "n_agents"),
        **generator_of(None),
        **{
            name: Column("runs", field, "f8")
            for field, name in enumerate(variables, FIRST_VARIABLE)
        },
        "n_actions": views.Constant(n_actions),
        "total_reward": views.columns(WORLD, "runs", is_writable=False)["total_reward"],
        "counts": views.Share("counts", views.Constant(n_actions)),
    }


@functools.cache
def _game_view(members: tuple[Any, ...], parameters: tuple[Any, ...]) -> View:
    given = View("parameters", WORLD, "constants", dict(parameters))
    return View("game", WORLD, "runs", dict(members) | {"parameters": views.Link(given)})
