"""The arrays that hold a run, as the compiled cycle sees them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mesa_learners.jit.rows import Records, row_type
from mesa_learners.learners.learning import Table

# How an agent's `choose`, `filter` or `evaluate` is run. Any other value is the address of the
# method's compiled code.
STOCK, IN_PYTHON = 0, -1
HOOKS = ("choose", "filter", "evaluate")

SIGNALS = {
    "state": "i8",
    "action": "i8",
    "reward": "f8",
    "neighborhood_mean": "f8",
    "filtered": "f8",
    "evaluation": "f8",
    "alpha": "f8",
    "beta": "f8",
}
"""What a compiled method can read of its own agent."""

MAX_TRAITS = 8
ROUTES = ("choose_by", "filter_by", "evaluate_by", "learn_by", "control_by", "reads_others")

PLAYER = row_type(
    # What neighbors read: this agent's part of their states, and its term of their means.
    token="i8",
    shown="f8",
    **SIGNALS,
    next_state="i8",
    state_mask="i8",
    first_member="u8",
    end_member="u8",
    member_share="f8",
    controller="u8",
    kind="u8",
    filtered_weight="f8",
    reward_weight="f8",
    total_weight="f8",
    **dict.fromkeys(ROUTES, "i8"),
    **{f"trait_{slot}": "f8" for slot in range(MAX_TRAITS)},
)

NEIGHBOR = row_type(action="i8", reward="f8", filtered="f8")
"""What a compiled method can read of each of `others`."""

MEASURES = row_type(
    cycle="i8",
    total_reward="f8",
    shared_cost="f8",
    selfish="i8",
    cooperative="i8",
    altruistic="i8",
    alpha="f8",
    beta="f8",
)
TYPE_MEASURES = row_type(
    reward="f8", selfish="i8", cooperative="i8", altruistic="i8", alpha="f8", beta="f8"
)

LATEST, PREVIOUS, RAW = range(3)
READINGS = ("latest", "previous", "raw")
# Schedules besides those in `game`: Δ stays as it was set, or Python sets it for each cycle.
HELD, FUNCTION = -1, -2

GAME = row_type(
    cycle="i8",
    delta="f8",
    schedule="i8",
    first_delta="f8",
    final_delta="f8",
    delta_cycles="i8",
    payoffs="3f8",
    reading="i8",
    by_counts="i8",
    python_phases="i8",
    is_mid_cycle="i8",
    # The learners that may choose in this cycle: the agents', and the tuners if any will move.
    n_choosing="u8",
    # The first agent whose method gave an unusable value, counted from 1.
    faulty_agent="i8",
    faulty_hook="i8",
    faulty_value="f8",
)

LANES = 96
BATCH = row_type(
    exponents=f"{3 * LANES}f4", weights=f"{3 * LANES}f4", epsilon=f"{LANES}f4", bits=f"{LANES}i4"
)
"""Learners' inputs side by side, so that vector instructions can make their choices."""


class World(NamedTuple):
    """Everything that a cycle reads and writes.

    Agent i has `players[i]` and `learners[i]`. The tuners of `controllers[c]` follow the
    agents' learners, two by two.
    """

    game: Records
    players: Records
    members: NDArray[np.uint32]
    learners: Records
    q: Table
    controllers: Records
    tuned: NDArray[np.bool_]  # For each controller with tuners: does compiled code run it?
    choices: NDArray[np.int32]
    spare_bits: NDArray[np.int32]
    batch: Records
    others: Records
    # Three views of one buffer: the latest row of measures.
    measures: Records
    type_measures: Records
    cells: NDArray[Any]
    type_sizes: NDArray[np.int64]
