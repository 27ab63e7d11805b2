"""How work is spread over the lanes of a `vmap`, inside a compiled program."""

import functools
import math
from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

Result = TypeVar("Result")
_PAIRS_AT_ONCE = 2**21


def is_traced(tree: Any) -> bool:
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(tree))


def numpy_for(*arrays: Any) -> Any:
    """NumPy, with which nothing is compiled, unless some of the arrays are JAX's."""
    return jnp if any(isinstance(leaf, jax.Array) for leaf in jax.tree.leaves(arrays)) else np


def map_in_lanes(function: Callable[[Any], Any], items: Any, lanes: int) -> Any:
    """`vmap(function)(items)`, with at most `lanes` items in memory at once."""
    count = len(jax.tree.leaves(items)[0])
    if lanes >= count:
        return jax.vmap(function)(items)
    if lanes <= 1:
        return jax.lax.map(function, items)
    rounds = math.ceil(count / lanes)
    lanes = math.ceil(count / rounds)
    # Repeating the last item keeps one shape; a remainder would be compiled a second time.
    padded = jnp.minimum(jnp.arange(rounds * lanes), count - 1).reshape(rounds, lanes)
    results = jax.lax.map(jax.vmap(function), jax.tree.map(lambda part: part[padded], items))
    return jax.tree.map(lambda part: part.reshape(-1, *part.shape[2:])[:count], results)


def row_by_row(function: Callable[[Any], Any], rows: int) -> Any:
    """`function(row)` for every row, where each looks at all the others: never n x n at once."""
    return map_in_lanes(function, jnp.arange(rows), _PAIRS_AT_ONCE // rows)


def one_lane_at_a_time(solver: Callable[..., Result]) -> Callable[..., Result]:
    """On a CPU, make `vmap` call `solver` in a loop. All its arguments must be arrays.

    A vmapped `while_loop` runs as long as its slowest lane, which only an accelerator repays.

    Every call of LAPACK needs this too. jaxlib spreads a batch of them over XLA's threads and
    waits on one of those, so as many batches at once as there are threads wait for ever.
    """
    in_turn = jax.custom_batching.sequential_vmap(solver)

    @functools.wraps(solver)
    def solve(*arrays: Any) -> Result:
        return (in_turn if jax.default_backend() == "cpu" else solver)(*arrays)

    return solve
