"""gf-int in JAX: single precision, many runs under `vmap`, all cycles under `scan`.

Agents filter at once (the `previous` reading), which is the form that JAX runs best.
"""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp

AGENTS = 10
BEST_BATCH = 64


class State(NamedTuple):
    """One run between cycles. The tuners' arrays have an axis for α and β."""

    q: jax.Array
    state: jax.Array
    tuner_q: jax.Array
    last_move: jax.Array
    slopes: jax.Array
    filtered: jax.Array


def _select(options: jax.Array, which: jax.Array) -> jax.Array:
    """Index the last axis, of length 3. On a CPU this beats a gather."""
    return jnp.where(
        which == 0, options[..., 0], jnp.where(which == 1, options[..., 1], options[..., 2])
    )


def _sample(values: jax.Array, draw: jax.Array) -> jax.Array:
    weights = jnp.exp(values - values.max(axis=-1, keepdims=True))
    first, second, third = (weights[..., action] for action in range(3))
    mark = draw * (first + second + third)
    return jnp.where(mark < first, 0, jnp.where(mark < first + second, 1, 2))


def _neighborhood(values: jax.Array) -> list[jax.Array]:
    return [jnp.roll(values, -offset) for offset in range(4)]


def _play(run: State, key: jax.Array) -> tuple[State, jax.Array]:
    everyone, draws = jnp.arange(AGENTS), jax.random.uniform(key, (AGENTS, 5))
    values = run.q[everyone, run.state]
    action = _sample(values, draws[:, 0])
    reward = _select(jnp.array([3.0, 1.0, -3.0]), action) - jnp.sum(1 - action)

    by_state = run.tuner_q.swapaxes(-1, -2)
    move_values = _select(by_state, run.last_move[..., None])
    move = _sample(move_values, draws[:, 1:3])
    slopes = jnp.clip(run.slopes + (move - 1) * draws[:, 3:] / 10, 0, 2)
    mean = sum(_neighborhood(run.filtered)) / 4
    filtered = mean + (reward - mean) * jnp.where(reward < mean, slopes[:, 0], slopes[:, 1])

    state = functools.reduce(lambda code, seen: 3 * code + seen, _neighborhood(action))
    target = filtered + run.q[everyone, state].max(axis=-1) / 2
    q = run.q.at[everyone, run.state, action].add((target - _select(values, action)) / 2)
    tuner_target = _select(by_state, move[..., None]).max(axis=-1) / 2 - filtered[:, None]
    change = (tuner_target - _select(move_values, move)) / 2
    is_taken = jnp.arange(9).reshape(3, 3) == (3 * run.last_move + move)[..., None, None]
    tuner_q = run.tuner_q + jnp.where(is_taken, change[..., None, None], 0)
    return State(q, state, tuner_q, move, slopes, filtered), reward.sum()


@functools.partial(jax.jit, static_argnums=(0, 1))
def total_rewards(runs: int, cycles: int, seed: int) -> jax.Array:
    """Return the total reward, `[run, cycle]`."""
    start = State(
        q=jnp.zeros((AGENTS, 81, 3)),
        state=jnp.full(AGENTS, 40),
        tuner_q=jnp.zeros((AGENTS, 2, 3, 3)),
        last_move=jnp.full((AGENTS, 2), 1),
        slopes=jnp.ones((AGENTS, 2)),
        filtered=jnp.zeros(AGENTS),
    )
    keys = jax.random.split(jax.random.key(seed), (runs, cycles))
    return jax.vmap(lambda run_keys: jax.lax.scan(_play, start, run_keys)[1])(keys)
