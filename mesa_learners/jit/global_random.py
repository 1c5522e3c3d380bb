"""Lends a run's own state to the global generators, for methods that draw from `np.random`."""

import ctypes
import importlib
import random
from typing import Any

import numpy as np

from mesa_learners.jit.streams import generator_for

_helperlib: Any = importlib.import_module("numba._helperlib")
# Numba's `rnd_state_t`. Its own accessors would lose a normal deviate that is held back.
_STATE = np.dtype(
    [
        ("index", "i4"),
        ("words", "u4", 624),
        ("has_gauss", "i4"),
        ("gauss", "f8"),
        ("is_initialized", "i4"),
    ],
    align=True,
)


def new_state(seed: int) -> Any:
    """Return a Mersenne Twister's state for a run."""
    words = generator_for(seed, 0, "np.random").integers(2**32, size=624)
    return np.array([(624, words, 0, 0.0, 1)], _STATE)


def _swap(pointer: int, state: Any) -> None:
    theirs = np.frombuffer((ctypes.c_char * _STATE.itemsize).from_address(pointer), _STATE)
    theirs[:], state[:] = state, theirs.copy()


def swap_with_compiled_numpy(state: Any) -> None:
    """Exchange a state with that of `np.random` in this thread's compiled code."""
    _swap(_helperlib.rnd_get_np_state_ptr(), state)


def swap_with_numpy(state: Any) -> None:
    """Exchange a state with that of `np.random` in Python."""
    ours = state[0]
    _, words, index, has_gauss, gauss = np.random.get_state()
    np.random.set_state(("MT19937", ours["words"], ours["index"], ours["has_gauss"], ours["gauss"]))
    state[0] = (index, words, has_gauss, gauss, 1)


def swap_with_compiled_random(generator: random.Random) -> None:
    """Exchange a generator's state with that of `random` in this thread's compiled code."""
    version, (*words, index), gauss = generator.getstate()
    state = np.array([(index, words, gauss is not None, gauss or 0.0, 1)], _STATE)
    _swap(_helperlib.rnd_get_py_state_ptr(), state)
    index, words, has_gauss, gauss, _ = state[0].item()
    generator.setstate((version, (*words.tolist(), index), gauss if has_gauss else None))
