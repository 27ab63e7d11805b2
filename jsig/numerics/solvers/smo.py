"""The dual of the soft-margin support vector machine, by sequential minimal optimisation."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jsig.numerics.batching import one_lane_at_a_time
from jsig.numerics.linalg import matmul, ratio

# In units of the margin: where the steps stop, and what a recomputed gradient must confirm.
_TOLERANCE = {4: 1e-4, 8: 1e-6}
_CONFIRMED = 1e-2
_STEPS, _STEPS_PER_ROW = 100_000, 200


class Dual(NamedTuple):
    coefficients: Float[Array, " n"]
    bias: Float[Array, ""]
    converged: Bool[Array, ""]


@one_lane_at_a_time
def solve_dual(gram: Float[Array, "n n"], bound: Float[Array, " n"]) -> Dual:
    """Maximise `sign(bound) @ a - a @ gram @ a / 2` with `sum(a) = 0`, a between 0 and `bound`.

    `bound` is each row's cost times its side, 1 or -1; 0 leaves the row out. The decision values
    are `gram @ a + bias`. Pairs are chosen by second-order gain (Fan, Chen and Lin 2005).
    """
    live, rows = bound != 0, jnp.arange(len(bound))
    gram = jnp.where(live[:, None] & live, gram, 0)
    side, low, high = jnp.sign(bound), jnp.minimum(bound, 0), jnp.maximum(bound, 0)
    diagonal, limits = jnp.diagonal(gram), jnp.finfo(gram.dtype)
    flattest = limits.eps * diagonal.max() + limits.tiny**0.25

    def step(state: tuple[Array, ...]) -> tuple[Array, ...]:
        a, slope, _, count = state
        rising = jnp.where(a < high, slope, -jnp.inf)
        i = rising.argmax()
        lead = jnp.where(a > low, jnp.maximum(rising[i] - slope, 0), 0)
        curvature = jnp.maximum(diagonal[i] + diagonal - 2 * gram[i], flattest)
        j = (lead * lead / curvature).argmax()
        size = jnp.minimum(lead[j] / curvature[j], jnp.minimum(high[i] - a[i], a[j] - low[j]))
        a = jnp.clip(a + size * (rows == i) - size * (rows == j), low, high)
        return a, slope - size * (gram[i] - gram[j]), lead.max(), count + 1

    def goes_on(state: tuple[Array, ...]) -> Array:
        budget = _STEPS + _STEPS_PER_ROW * len(rows)
        return (state[2] > _TOLERANCE[gram.dtype.itemsize]) & (state[3] < budget)

    start: Any = (jnp.zeros_like(side), side, jnp.asarray(jnp.inf, gram.dtype), jnp.asarray(0))
    a = jax.lax.while_loop(goes_on, step, start)[0]

    slope, slack = side - matmul(gram, a), 64 * limits.eps * jnp.abs(a).max()
    can_rise, can_fall = a < high - slack, a > low + slack
    floor = jnp.where(can_rise, slope, -jnp.inf).max()
    ceiling = jnp.where(can_fall, slope, jnp.inf).min()
    # With no vector on the margin any bias between the two is optimal; libsvm takes the middle.
    middle = jnp.where(can_rise.any() & can_fall.any(), (floor + ceiling) / 2, 0)
    free = can_rise & can_fall
    bias = ratio(jnp.where(free, slope, 0).sum(), free.sum(dtype=a.dtype), middle)
    return Dual(a, bias, floor - ceiling < _CONFIRMED)
