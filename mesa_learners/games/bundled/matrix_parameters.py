"""The ways to give a two-player game: a preset, its T, R, P and S, or a matrix."""

import re
from typing import Any, Literal, Self

import numpy as np
import pydantic
from numpy.typing import NDArray
from pydantic import Field

from mesa_learners.games.defining.parameters import GameParameters
from mesa_learners.games.defining.rules import MAX_ACTIONS
from mesa_learners.parameters import ParameterError

DILEMMA = "defect, cooperate"
# The actions, the row player's payoffs and, where the roles differ, the column player's.
PRESETS = {
    "prisoners-dilemma": (DILEMMA, "1, 5; 0, 3", ""),
    "stag-hunt": (DILEMMA, "2, 3; 0, 4", ""),
    "snowdrift": (DILEMMA, "0, 4; 2, 3", ""),
    "matching-pennies": ("heads, tails", "1, -1; -1, 1", "-1, 1; 1, -1"),
    "rock-paper-scissors": ("rock, paper, scissors", "0, -1, 1; 1, 0, -1; -1, 1, 0", ""),
}
_CELLS = {"P": (0, 0), "T": (0, 1), "S": (1, 0), "R": (1, 1)}
_MAX_PAYOFF = 1e15
_ONLY_IN_DILEMMAS = "is only for the presets prisoners-dilemma, stag-hunt and snowdrift"
# It is kept as text. The lists tell an experiment that rows are one value, and not a sweep.
Matrix = str | list[list[float]]


def read_matrix(given: Any) -> NDArray[np.float64]:
    """Return a matrix from rows of numbers, or from text: "3, 0; 5, 1" or "[[3, 0], [5, 1]]"."""
    rows = given
    if isinstance(given, str):
        lines = re.split(r"[;\n\]]", given.replace("−", "-").replace("[", " "))
        rows = [cells for line in lines if (cells := line.replace(",", " ").split())]
    try:
        matrix = np.array(rows, float)
    except (TypeError, ValueError):
        matrix = np.empty(0)
    is_table = matrix.ndim == 2 and 2 <= min(matrix.shape) <= max(matrix.shape) <= MAX_ACTIONS
    if not (is_table and (abs(matrix) <= _MAX_PAYOFF).all()):
        raise ValueError(
            f"should be 2 to {MAX_ACTIONS} rows of 2 to {MAX_ACTIONS} numbers within "
            f"±{_MAX_PAYOFF:g}, all rows of one length. Where lists are swept, as in "
            f'mesa.batch_run, write it as text: "3, 0; 5, 1"; got {given!r:.200}'
        )
    return matrix


def _payoff(description: str) -> Any:
    return Field(None, ge=-_MAX_PAYOFF, le=_MAX_PAYOFF, description=description)


class MatrixParameters(GameParameters):
    """The parameters of every game, and the matrix."""

    preset: Literal[
        "prisoners-dilemma", "stag-hunt", "snowdrift", "matching-pennies", "rock-paper-scissors"
    ] = Field("prisoners-dilemma", description="The game, unless payoffs gives one.")
    T: float | None = _payoff("Temptation: defecting on a cooperator. Else the preset's.")
    R: float | None = _payoff("Reward: cooperating with a cooperator. Else the preset's.")
    P: float | None = _payoff("Punishment: defecting on a defector. Else the preset's.")
    S: float | None = _payoff("Sucker's payoff: cooperating with a defector. Else the preset's.")
    payoffs: Matrix = Field(
        "", description='The row player\'s payoffs, a row for each action, as in "3, 0; 5, 1".'
    )
    column_payoffs: Matrix = Field(
        "", description="The column player's payoffs in the same cells, if the roles differ."
    )
    action_names: str = Field(
        "", description='The actions in the order of the rows, as in "cooperate, defect".'
    )
    combine: Literal["mean", "sum"] = Field(
        "mean", description="A reward is the mean or the sum over an agent's partners."
    )
    self_play: bool = Field(False, description="An agent also plays against its own action.")

    @property
    def has_roles(self) -> bool:
        """Whether the column player has payoffs of its own."""
        return bool(self.column_payoffs if self.payoffs else PRESETS[self.preset][2])

    @property
    def names(self) -> tuple[str, ...]:
        """The actions' names."""
        # A class's own defaults come here unchecked, when its types are listed.
        names = self._actions_as_text(self.action_names)
        if not names and self._matrix_as_text(self.payoffs):
            return tuple(f"action_{n}" for n in range(max(read_matrix(self.payoffs).shape)))
        return tuple(map(str.strip, (names or PRESETS[self.preset][0]).split(",")))

    def tables(self, **cells: float | None) -> NDArray[np.float64]:
        """Return the payoffs as `[role, own action, partner's action]`, with any of T, R, P, S."""
        texts = (self.payoffs, self.column_payoffs) if self.payoffs else PRESETS[self.preset][1:]
        row = read_matrix(texts[0])
        for name, value in cells.items():
            if value is not None:
                row[_CELLS[name]] = value
        roles = (row, read_matrix(texts[1]).T if texts[1] else row)
        # Both roles have as many actions, so the one with fewer repeats its last.
        size = max(row.shape)
        return np.array([np.pad(each, (0, size), "edge")[:size, :size] for each in roles])

    @pydantic.field_validator("payoffs", "column_payoffs", mode="before")
    @classmethod
    def _matrix_as_text(cls, given: Any) -> str:
        if given is None or (isinstance(given, str) and not given.strip()):
            return ""
        rows = read_matrix(given).tolist()
        return "; ".join(", ".join(repr(cell).removesuffix(".0") for cell in row) for row in rows)

    @pydantic.field_validator("action_names", mode="before")
    @classmethod
    def _actions_as_text(cls, names: Any) -> Any:
        return ", ".join(map(str, names)) if isinstance(names, list | tuple) else names

    @pydantic.model_validator(mode="after")
    def _one_game(self) -> Self:
        shape = read_matrix(self.payoffs or PRESETS[self.preset][1]).shape
        is_dilemma = not self.payoffs and PRESETS[self.preset][0] == DILEMMA
        for name, is_wrong, problem in (
            *(
                (name, getattr(self, name) is not None and not is_dilemma, _ONLY_IN_DILEMMAS)
                for name in _CELLS
            ),
            (
                "preset",
                self.payoffs and self.preset != type(self).model_fields["preset"].default,
                "give either a preset or payoffs, not both",
            ),
            ("column_payoffs", self.column_payoffs and not self.payoffs, "needs payoffs as well"),
            (
                "column_payoffs",
                self.column_payoffs and read_matrix(self.column_payoffs).shape != shape,
                f"should have the shape of payoffs, {shape[0]} by {shape[1]}",
            ),
            (
                "payoffs",
                shape[0] != shape[1] and not self.column_payoffs,
                "should be square, unless column_payoffs gives the other role's",
            ),
            (
                "action_names",
                not len(self.names) == len(set(self.names) - {""}) == max(shape),
                f"should be {max(shape)} different names, with commas between them (as text, "
                f"where lists are swept); got {self.action_names!r}",
            ),
            ("self_play", self.self_play and self.has_roles, "needs a game with one role"),
        ):
            if is_wrong:
                raise ParameterError({name: problem})
        return self

    def _settle_population(self) -> None:
        # Two agents are the default only as a pair.
        if self.graph != "pairs" and self.n_agents == 2 and "n_agents" not in self.model_fields_set:
            vars(self)["n_agents"] = GameParameters.model_fields["n_agents"].default
        super()._settle_population()
