"""Q-learners in a prisoner's dilemma on a torus, in JAX: `jit` and `scan`, in single precision."""

import functools
from typing import Any

import jax
import jax.numpy as jnp

TEMPTATION, PUNISHMENT, RATE, DISCOUNT, EPSILON = 1.2, 0.1, 0.1, 0.9, 0.02
N_STATES = 10


def _neighbors_sum(grid: Any) -> Any:
    across = jnp.roll(grid, 1, axis=1) + jnp.roll(grid, -1, axis=1)
    return across + jnp.roll(grid, 1, axis=0) + jnp.roll(grid, -1, axis=0)


def _is_in(states: Any) -> Any:
    """Return `[state, row, column]`. On a CPU, masks beat gathers at this size of table."""
    return states == jnp.arange(N_STATES).reshape(-1, 1, 1)


def _values(tables: Any, states: Any) -> Any:
    return jnp.sum(jnp.where(_is_in(states), tables, 0.0), axis=1)


def _cycle(carried: tuple[Any, Any], key: Any) -> tuple[tuple[Any, Any], Any]:
    tables, states = carried  # The tables are [action, state, row, column].
    of_defecting, of_cooperating = _values(tables, states)
    preference = (jnp.sign(of_cooperating - of_defecting) + 1) / 2
    chance = EPSILON / 2 + (1 - EPSILON) * preference
    cooperates = (jax.random.uniform(key, states.shape) < chance).astype(jnp.int32)
    kind = _neighbors_sum(cooperates)
    rewards = jnp.where(cooperates, kind, TEMPTATION * kind + PUNISHMENT * (4 - kind)) / 4
    next_states = 5 * cooperates + kind
    targets = rewards + DISCOUNT * _values(tables, next_states).max(axis=0)
    changes = RATE * (targets - jnp.where(cooperates, of_cooperating, of_defecting))
    is_taken = _is_in(states) & (cooperates == jnp.arange(2).reshape(-1, 1, 1, 1))
    return (tables + is_taken * changes, next_states), cooperates.mean()


@functools.partial(jax.jit, static_argnums=(0, 1))
def cooperation(side: int, cycles: int, seed: int) -> Any:
    """Return the share of cooperators in each cycle."""
    start = jnp.zeros((2, N_STATES, side, side)), jnp.zeros((side, side), jnp.int32)
    return jax.lax.scan(_cycle, start, jax.random.split(jax.random.key(seed), cycles))[1]
