"""Leaving held-out rows out of a fit whose cost grows faster than their number."""

from collections.abc import Callable
from typing import TypeVar

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

Result = TypeVar("Result")

# With fewer rows, compiling the fit a second time costs more than it saves.
_FEWEST_ROWS = 400
# Five inner folds within ten outer ones train on 72% of the rows.
_SHARE = 0.73


def on_live_rows(solve: Callable[[Array | slice], Result], weight: Float[Array, " n"]) -> Result:
    """`solve(rows)`, where `rows` indexes all that have weight, and perhaps few others.

    The result must have one shape for any `rows`. Under `vmap` both branches would run, so call
    this inside `one_lane_at_a_time`.
    """
    if len(weight) < _FEWEST_ROWS:
        return solve(slice(None))
    rows = jnp.argsort(weight == 0, stable=True)[: int(_SHARE * len(weight))]
    have_room = jnp.count_nonzero(weight) <= len(rows)
    return jax.lax.cond(have_room, lambda: solve(rows), lambda: solve(slice(None)))
