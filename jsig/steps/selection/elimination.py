"""Dropping the weakest features again and again: the loop behind `rfe` and `gene_shaving`."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jsig.core.contracts import Problems, add_problems
from jsig.numerics.batching import on_cpu
from jsig.numerics.linalg import matmul, weighted_gram
from jsig.numerics.quantiles import marked_indices, top_indices, top_mask

_COLUMNS_AT_ONCE, _ROWS_FOR_SYMMETRY = 128, 500


class Ranker(NamedTuple):
    """`weigh(memory, kept)` gives new memory, each feature's importance, and problems."""

    weigh: Callable[[Any, Bool[Array, " p"]], tuple[Any, Float[Array, " p"], Problems]]
    memory: Any = None


def eliminate(
    ranker: Ranker, mask: Bool[Array, " p"], step: float, smallest: Array | int, largest: int
) -> tuple[Int[Array, " largest"], Problems]:
    """The features that survive longest, best first. Past `mask.sum()` they mean nothing.

    Each round drops `step` features, or that share of the rest. Those dropped together keep the
    order of their importance, so the first k are just what a run that stops at k would leave,
    for every k from `smallest` up.
    """
    weigh, places = jax.jit(ranker.weigh), jnp.arange(min(largest, len(mask)))

    def drop(state: tuple[Any, ...]) -> tuple[Any, ...]:
        kept, ranking, memory, problems, _ = state
        memory, importance, found = weigh(memory, kept)
        importance, size = jnp.where(kept, jnp.nan_to_num(importance), -jnp.inf), kept.sum()
        ranking = jnp.where(places < size, top_indices(importance, len(places)), ranking)
        size -= jnp.maximum(jnp.floor(step * size if step < 1 else step), 1).astype(size.dtype)
        kept &= top_mask(importance, jnp.maximum(size, 1))
        return kept, ranking, memory, add_problems([problems, found]), size > smallest

    none_yet = dict.fromkeys(weigh.eval_shape(ranker.memory, mask)[2], jnp.int32(0))
    start = (mask, places.astype(jnp.int32), ranker.memory, none_yet, jnp.asarray(True))
    _, ranking, _, problems, _ = jax.lax.while_loop(lambda state: state[-1], drop, start)
    return ranking, problems


def gram_ranker(
    rows: Float[Array, "n p"],
    mask: Bool[Array, " p"],
    solve: Callable[[Float[Array, "n n"], Array], tuple[Float[Array, "tasks n"], Problems]],
) -> Ranker:
    """Weigh features by `solve(gram, count) @ rows`, from the Gram matrix of the `count` left.

    The matrix is brought up to date, so a round costs in proportion to what it dropped.
    `rows` is 0 outside `mask`.
    """
    squares = (rows * rows).sum(axis=0)

    def weigh(memory: tuple[Array, ...], kept: Array) -> tuple[Any, Array, Problems]:
        gram, before, fresh_trace = memory
        dropped, trace = before & ~kept, jnp.where(kept, squares, 0).sum()
        # Subtraction leaves the rounding errors of the larger matrix behind, so start anew often.
        anew = (trace < fresh_trace / 2) | (kept.sum() <= dropped.sum())
        part = _gram_of(rows, jnp.where(anew, kept, dropped))
        gram = jnp.where(anew, part, gram - part)
        combinations, problems = solve(gram, kept.sum())
        importance = (matmul(combinations, rows) ** 2).sum(axis=0)
        return (gram, kept, jnp.where(anew, trace, fresh_trace)), importance, problems

    gram = weighted_gram(rows, mask) if len(rows) >= _ROWS_FOR_SYMMETRY else matmul(rows, rows.T)
    return Ranker(weigh, (gram, mask, squares.sum()))


def _gram_of(rows: Float[Array, "n p"], chosen: Bool[Array, " p"]) -> Float[Array, "n n"]:
    if not on_cpu():  # one large product costs it less than a chain of small ones
        return weighted_gram(rows, chosen)
    at_once, count = min(max(_COLUMNS_AT_ONCE, len(rows) // 2), len(chosen)), chosen.sum()
    columns = marked_indices(chosen, len(chosen) + at_once)

    def add(block: Array, gram: Array) -> Array:
        own = jax.lax.dynamic_slice_in_dim(columns, block * at_once, at_once)
        part = rows.at[:, own].get(mode="promise_in_bounds")
        is_real = block * at_once + jnp.arange(at_once) < count
        if len(rows) >= _ROWS_FOR_SYMMETRY:
            return gram + weighted_gram(jax.lax.optimization_barrier(part), is_real)
        part = jnp.where(is_real, part, 0)
        return gram + matmul(part, part.T)

    empty = jnp.zeros((len(rows), len(rows)), rows.dtype)
    return jax.lax.fori_loop(0, -(-count // at_once), add, empty)
