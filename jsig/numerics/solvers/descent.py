"""Steps that never raise an objective, and working sets that grow when they must."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jsig.numerics.batching import repeat_while
from jsig.numerics.linalg import matmul

_HALVINGS = 12


def backtrack(
    trial: Callable[[Array], tuple[Any, Array]], state: Any, value: Array, slack: Any = 0.0
) -> tuple[Any, Array]:
    """The first of `trial(1)`, `trial(1/2)`, ... whose value is not above `value + slack`.

    `trial` gives a state and its value. If none will do, NaN included, the old pair is returned.
    """

    def halve(search: tuple[Any, ...]) -> tuple[Any, ...]:
        size = search[0] / 2
        return size, *trial(size)

    def goes_on(search: tuple[Any, ...]) -> Array:
        return ~(search[2] <= value + slack) & (search[0] > 2.0**-_HALVINGS)

    start = jnp.full_like(value, 2), state, jnp.full_like(value, jnp.inf)
    _, *found = repeat_while(goes_on, halve, start)
    is_better = found[1] <= value + slack
    return jax.tree.map(lambda new, old: jnp.where(is_better, new, old), (*found,), (state, value))


def factor_plus_identity(gram: Float[Array, "m m"]) -> Float[Array, "m m"]:
    """The lower Cholesky factor of `I + gram`."""
    return jax.lax.linalg.cholesky(
        gram + jnp.eye(len(gram), dtype=gram.dtype), symmetrize_input=False
    )


def invert_factor(factor: Float[Array, "m m"]) -> Float[Array, "m m"]:
    identity = jnp.eye(len(factor), dtype=factor.dtype)
    return jax.scipy.linalg.solve_triangular(factor, identity, lower=True)


def solve_factored(factor: Float[Array, "m m"], right: Array) -> Array:
    return jax.scipy.linalg.cho_solve((factor, True), right)


def ridge_step(
    columns: Float[Array, "m n"],
    weight: Float[Array, " n"],
    variance: Float[Array, " m"],
    slope: Float[Array, " m"],
) -> Float[Array, " m"]:
    """Solve `(columns diag(weight) columns' + diag(1 / variance)) step = slope`.

    A variance of 0 holds its entry still.
    """
    spread = jnp.sqrt(variance)
    scaled = columns * spread[:, None] * jnp.sqrt(weight)
    return spread * solve_factored(factor_plus_identity(matmul(scaled, scaled.T)), spread * slope)


def slot_counts(most: int, fewest: int) -> list[int]:
    """Sizes of working set from about `fewest` up to `most`, each four times the one before.

    Shapes are fixed under `jit`, so a solver has a loop for each size. A sparse solution is found
    in the first, and the others then end at once.
    """
    counts = [most]
    while counts[0] // 4 >= fewest:
        counts.insert(0, counts[0] // 4)
    return counts
