"""What a game declares, checked: its actions, variables, states and first values."""

import contextlib
import inspect
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mesa_learners.learners.base import MAX_TABLE_BYTES
from mesa_learners.overrides import is_stock
from mesa_learners.parameters import ParameterError

MAX_ACTIONS = 1000
# Beyond these, a run of a few thousand cycles meets most states once or never.
_LARGEST_BY_ACTIONS, _MOST_STATES = 6, 729
_TAKEN = {"cycle", "total_reward", "reward", "count", "run", "run_seed", "RunId", "Step"}
_METHODS = {
    "payoff": ("me", "others"),
    "observe": ("me", "others"),
    "update_world": (),
    "allowed": ("state",),
    "initial_values": (),
    "reward_range": (),
}


class GameError(ValueError):
    """A game's definition is at fault."""


@dataclass(frozen=True)
class Rules:
    """A game's declarations for one set of parameters.

    Attributes:
        encoding: What a state is: the game's "own", "actions", "counts" or "none".
        first_values: `[state, action]`, or one row for all states; −∞ where forbidden.
        gives_values: Whether the game sets the first Q-values, besides forbidding actions.
    """

    name: str
    actions: tuple[str, ...]
    variables: dict[str, float]
    cooperative_action: int
    encoding: str
    own_states: int
    first_values: NDArray[np.float64]
    gives_values: bool
    reward_range: tuple[float, float] | None

    def n_states(self, degree: NDArray[np.int64]) -> NDArray[np.float64]:
        """Return the number of states of agents with so many neighbors."""
        return _n_states(self.encoding, self.own_states, len(self.actions), degree)


def _n_states(
    encoding: str, own_states: int, n_actions: int, degree: NDArray[np.int64]
) -> NDArray[np.float64]:
    if encoding in ("own", "none"):
        return np.full(len(degree), float(own_states))
    degrees, which = np.unique(degree, return_inverse=True)
    sizes = [size + 1 for size in degrees.tolist()]
    if encoding == "counts":
        counts = [math.comb(size + n_actions - 1, n_actions - 1) for size in sizes]
    else:
        counts = [n_actions ** min(size, 900) for size in sizes]
    return np.array([float(min(count, 2**900)) for count in counts])[which]


def read_rules(game: Any, degree: NDArray[np.int64]) -> Rules:
    """Return a model's declarations, or raise an error that names the fault."""
    name = type(game).__name__
    if is_stock(game, "payoff"):
        raise GameError(f"{name} must define payoff(self, me, others).")
    _check_methods(game)
    actions, variables = _actions(game), _variables(game)
    encoding, own_states = _encoding(game, len(actions), degree)
    n_states = _n_states(encoding, own_states, len(actions), degree[[degree.argmax()]])[0]
    cooperative = game.cooperative_action
    if cooperative is None:
        named = [each for each in actions if each.lower().startswith("cooperat") or each == "C"]
        cooperative = (named or actions)[0]
    if cooperative not in (*actions, *range(len(actions))):
        raise GameError(f"{name}.cooperative_action should be an action; got {cooperative!r}")
    given = game.initial_values()
    return Rules(
        name,
        actions,
        variables,
        actions.index(cooperative) if isinstance(cooperative, str) else int(cooperative),
        encoding,
        own_states,
        _first_values(game, given, actions, n_states),
        given is not None,
        _reward_range(game),
    )


def _check_methods(game: Any) -> None:
    for method, arguments in _METHODS.items():
        try:
            if not is_stock(game, method):
                inspect.signature(getattr(game, method)).bind(*arguments)
        except TypeError:
            wanted = f"{method}({', '.join(('self', *arguments))})"
            raise GameError(
                f"{type(game).__name__}.{method} should be a method, {wanted}."
            ) from None


def _reward_range(game: Any) -> tuple[float, float] | None:
    if (given := game.reward_range()) is None:
        return None
    with contextlib.suppress(TypeError, ValueError):
        low, high = map(float, given)
        if -math.inf < low <= high < math.inf:
            return low, high
    raise GameError(
        f"{type(game).__name__}.reward_range() should give the least and the largest reward, "
        f"both finite; got {given!r}"
    )


def _actions(game: Any) -> tuple[str, ...]:
    actions, name = getattr(game, "actions", None), type(game).__name__
    is_list = isinstance(actions, list | tuple) and 1 <= len(actions) <= MAX_ACTIONS
    if not (is_list and all(isinstance(action, str) and action.strip() for action in actions)):  # type: ignore[union-attr]
        raise GameError(
            f'{name}.actions should be 1 to {MAX_ACTIONS} names, such as ("defect", '
            f'"cooperate"); got {actions!r}'
        )
    check_names(game, "action", actions, set(game.variables))  # type: ignore[arg-type]
    return tuple(actions)  # type: ignore[arg-type]


def _variables(game: Any) -> dict[str, float]:
    name, fields = type(game).__name__, game.Parameters.model_fields
    values = {
        each: getattr(game.parameters, each) if each in fields else value
        for each, value in game.variables.items()
    }
    for each, value in values.items():
        if not (isinstance(value, int | float | np.number) and math.isfinite(value)):
            raise GameError(f"{name}'s variable {each} should be a finite number; got {value!r}")
    check_names(game, "variable", list(values), set())
    return {each: float(value) for each, value in values.items()}


def check_names(game: Any, kind: str, names: list[str], taken: set[str]) -> None:
    """Refuse names that would make two columns of a table alike."""
    taken = taken | _TAKEN | ({"alpha", "beta"} if game.records_slopes else set())
    if kind == "action":
        taken |= game.Parameters.model_fields.keys()
    for name in names:
        if name in taken:
            raise GameError(
                f"{type(game).__name__}'s {kind} {name!r} has the name of another column of the "
                "results. Give it a name of its own."
            )
        taken.add(name)


def _encoding(game: Any, n_actions: int, degree: NDArray[np.int64]) -> tuple[str, int]:
    name, encoding, n_states = type(game).__name__, game.parameters.state_encoding, game.n_states
    has_own = not is_stock(game, "observe")
    if has_own and not (isinstance(n_states, int | np.integer) and n_states >= 1):
        raise GameError(
            f"{name} defines observe(), so n_states should be the number of its states; "
            f"got {n_states!r}"
        )
    if n_states is not None and not has_own:
        raise GameError(f"{name} sets n_states, so it must define observe(self, me, others).")
    if encoding != "auto":
        return encoding, 1
    if has_own:
        return "own", int(n_states)
    size = int(degree.max()) + 1
    is_small = size <= _LARGEST_BY_ACTIONS and n_actions**size <= _MOST_STATES
    if degree.min() == degree.max() and (is_small or size <= 2):
        return "actions", 1
    # On a complete graph, tables of counts would grow with the square of the population or faster.
    is_complete = isinstance(game.parameters.graph, str) and game.parameters.graph == "complete"
    is_vast = _n_states("counts", 1, n_actions, degree[:1])[0] > _MOST_STATES
    return "none" if is_complete and is_vast else "counts", 1


def _first_values(
    game: Any, given: Any, actions: tuple[str, ...], n_states: float
) -> NDArray[np.float64]:
    name = type(game).__name__
    try:
        values = np.array(0.0 if given is None else given, float, ndmin=2)
    except (TypeError, ValueError):
        raise GameError(f"{name}.initial_values() should give numbers; got {given!r}") from None
    rows = (1, n_states)
    if values.ndim > 2 or len(values) not in rows or values.shape[1] not in (1, len(actions)):
        raise GameError(
            f"{name}.initial_values() should give a number, one for each action, or a table of "
            f"{n_states:,.0f} states by {len(actions)} actions; got the shape {np.shape(given)}"
        )
    if not np.isfinite(values).all():
        raise GameError(f"{name}.initial_values() should be finite. Use allowed() to forbid.")
    values = np.tile(values, (1, len(actions) // values.shape[1]))
    if is_stock(game, "allowed"):
        return values
    if n_states * len(actions) * 8 > MAX_TABLE_BYTES:
        raise ParameterError({"state_encoding": f"{n_states:.3g} states are too many to list"})
    table = np.full((int(n_states), len(actions)), -math.inf)
    for state, row in enumerate(np.broadcast_to(values, table.shape)):
        listed = game.allowed(state)
        allowed = list(listed) if isinstance(listed, Iterable) else []
        is_mask = any(isinstance(each, bool | np.bool_) for each in allowed)
        if is_mask or not allowed or not set(allowed) <= {*actions, *range(len(actions))}:
            raise GameError(
                f"{name}.allowed({state}) should list some actions, by name or number; "
                f"got {allowed or listed!r}"
            )
        numbers = [actions.index(each) if isinstance(each, str) else int(each) for each in allowed]
        table[state, numbers] = row[numbers]
    return table
