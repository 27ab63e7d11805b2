"""The exact best cut of a node of few rows, by comparing each of them with every other.

That is quadratic, but it touches only the node's own rows, and needs no sort and no lookup, so the
processor does many candidate features in one instruction.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from jsig.core.features import Features
from jsig.learners.splits import CELLS_IN_CACHE, Cut, Node, cut_above, ties_with_best, winner_of
from jsig.numerics.batching import on_cpu

BLOCK = 16
# Candidates beyond a multiple of this would be taken one at a time.
_VECTOR = 8
# From rows and columns, which broadcast: their values.
Reader = Callable[[Array, Array], Array]


def reader(features: Features) -> Reader:
    """A large matrix is copied so that a feature's rows are adjacent."""
    rows, width = features.values.shape
    if rows * width <= CELLS_IN_CACHE:
        flat, of_row, of_column = features.values.ravel(), width, 1
    else:
        flat, of_row, of_column = jax.lax.optimization_barrier(features.values.T.ravel()), 1, rows
    return lambda row, column: flat.at[row * of_row + column * of_column].get(
        mode="promise_in_bounds", wrap_negative_indices=False
    )


def best_cut_of_few(
    node: Node,
    features: Features,
    read: Reader,
    preference: Float[Array, " candidates"],
    columns: Int[Array, " candidates"],
    rows: Int[Array, " m"],
    blocks: Int[Array, ""],
) -> Cut:
    """`best_cut` of some columns. The node's table is of `rows`, and 0 after so many `blocks`."""
    spare = 0, -len(columns) % _VECTOR
    columns, preference = (
        jnp.pad(columns, spare),
        jnp.pad(preference, spare, constant_values=-jnp.inf),
    )
    if on_cpu():
        gains, highest = _gains_by_block(node, read, columns, rows, blocks)
    else:
        values = read(rows[:, None], columns)
        blocked = values.reshape(-1, BLOCK, len(columns))
        left = _left_of(values, blocked, node.shares(), len(blocked))
        gains = highest = node.judge()(left, jnp.asarray(True))
    winner, best = winner_of(highest.max(axis=0), preference)
    own = read(rows, columns[winner])
    bar = jnp.where(ties_with_best(gains[..., winner].ravel()), own, jnp.inf).min()
    return cut_above(bar, node, features, columns[winner], own, best)


def _gains_by_block(
    node: Node, read: Reader, columns: Array, rows: Array, blocks: Array
) -> tuple[Array, Array]:
    """The gain of cutting above each row, and the highest over the blocks. Empty ones are free."""
    gain, shares, by_block = node.judge(), node.shares(), rows.reshape(-1, BLOCK)
    blank = jnp.full((*by_block.shape, len(columns)), -jnp.inf, shares.dtype)

    def fetch(block: Array, values: Array) -> Array:
        return values.at[block].set(read(by_block[block][:, None], columns))

    values = jax.lax.fori_loop(0, blocks, fetch, blank)

    def judge(block: Array, found: tuple[Array, Array]) -> tuple[Array, Array]:
        left = _left_of(values[block], values, shares, blocks)
        gains = jax.lax.optimization_barrier(gain(left, jnp.asarray(True)))
        return found[0].at[block].set(gains), jnp.maximum(found[1], gains)

    return jax.lax.fori_loop(0, blocks, judge, (blank, blank[0]))


def _left_of(
    bars: Array, values: Float[Array, "blocks rows candidates"], shares: Array, blocks: Array | int
) -> list[Array]:
    """The sum of each row of `shares`, over the samples whose value is at most the bar."""
    shares = shares.reshape(len(shares), -1, BLOCK)

    def add(block: Array, left: list[Array]) -> list[Array]:
        own, weights = jax.lax.optimization_barrier((values[block], shares[:, block]))
        for row in range(BLOCK):
            is_left = own[row] <= bars
            left = [
                before + jnp.where(is_left, weight[row], 0)
                for before, weight in zip(left, weights, strict=True)
            ]
        return left

    return jax.lax.fori_loop(0, blocks, add, [jnp.zeros_like(bars)] * len(shares))
