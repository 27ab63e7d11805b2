"""How each feature, on its own, goes with a survival time or a measured value."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jsig.core.data import TrainingSet
from jsig.core.moments import moments
from jsig.numerics.linalg import matmul, ratio
from jsig.numerics.risk_sets import running_sums
from jsig.numerics.solvers.cox import CoxDerivatives

_ROWS_AT_ONCE = 8


class Univariate(NamedTuple):
    slope: Float[Array, " p"]  # for survival, Newton's first step from 0
    strength: Float[Array, " p"]  # |z| of Cox's score test, or |r|; minus infinity if constant


def univariate(data: TrainingSet) -> Univariate:
    features, stats = data.features, moments(data)
    likelihood = data.outcome.likelihood(data, "breslow")  # as the information below assumes
    null = likelihood.derivatives(jnp.zeros_like(data.weight)[None])
    _, values, squares = features.centred()
    score = matmul(null.residual[0], values)
    if isinstance(null, CoxDerivatives):
        raw = matmul(null.curvature[0], squares)
        information = raw - _squared_risk_set_means(null, values)
        rounding = jnp.finfo(raw.dtype).eps * (16 + len(values) / 2) * raw
        information = jnp.where(information > rounding, information, 0)
        size = data.weight.sum()
    else:
        information = ratio(stats.total_squares / features.scale**2, data.weight.sum())
        size = jnp.ones((), information.dtype)
    slope = jnp.where(stats.varies, ratio(score, information), 0)
    strength = jnp.where(stats.varies, jnp.sqrt(size * score * slope), -jnp.inf)
    return Univariate(slope * likelihood.unit / features.scale, strength)


def _squared_risk_set_means(null: CoxDerivatives, values: Float[Array, "n p"]) -> Array:
    """Summed over the events, in one pass back through time that keeps two numbers a feature."""
    order, rows = null.sets.order, jnp.arange(len(values))
    # The terms of a tie all see the sum that has reached its first row.
    in_tie = order.at_last(running_sums(null.sets.mass)) - running_sums(null.sets.mass, own=False)
    pull = jnp.where(order.to_first == 0, in_tie * ratio(1.0, null.sets.sums(null.risk) ** 2), 0)
    blocks = (
        jnp.pad(own[::-1], (0, -len(rows) % _ROWS_AT_ONCE)).reshape(-1, _ROWS_AT_ONCE)
        for own in (order.sorted(rows), null.risk, pull)
    )

    def add(
        state: tuple[Array, Array], block: tuple[Array, ...]
    ) -> tuple[tuple[Array, Array], None]:
        total, squares = state
        for row, risk, own in zip(values[block[0]], *block[1:], strict=True):
            total += risk * row
            squares += own * total**2
        return (total, squares), None

    return jax.lax.scan(add, (jnp.zeros_like(values[0]),) * 2, tuple(blocks))[0][1]
