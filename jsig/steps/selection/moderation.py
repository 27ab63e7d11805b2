"""Variances shrunk towards a prior that all features share (Smyth 2004), as in limma."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.scipy.special import digamma, zeta
from jaxtyping import Array, Float

from jsig.core.moments import Moments
from jsig.numerics.linalg import ratio
from jsig.numerics.quantiles import quantile

# limma's floor for a variance, as a share of the median, before taking its log.
_SMALLEST_VARIANCE = 1e-5
_NEWTON_STEPS = 12


class Moderated(NamedTuple):
    variance: Float[Array, " p"]
    freedom: Float[Array, ""]


def moderated(stats: Moments) -> Moderated:
    """Fit a scaled F distribution to the pooled variances by the moments of their logs."""
    own, freedom, varies = stats.pooled_variance(), stats.within_freedom, stats.varies
    count, half = varies.sum(dtype=own.dtype), jnp.maximum(freedom, 1) / 2

    def total(values: Array) -> Array:
        return jnp.where(varies, values, 0).sum()

    median = quantile(own, varies, 0.5)
    floored = jnp.maximum(own, _SMALLEST_VARIANCE * jnp.where(median > 0, median, 1))
    logs = jnp.log(floored) - digamma(half) + jnp.log(half)
    centre = ratio(total(logs), count)
    excess = ratio(total((logs - centre) ** 2), count - 1) - zeta(2.0, half)

    # With no more spread than chance gives, the prior has infinite weight.
    is_finite = excess > 1e-7
    prior_half = _trigamma_inverse(jnp.where(is_finite, excess, 1))
    prior = jnp.exp(centre + digamma(prior_half) - jnp.log(prior_half))
    posterior = (freedom * own + 2 * prior_half * prior) / (freedom + 2 * prior_half)
    return Moderated(
        jnp.where(is_finite, posterior, ratio(total(floored), count)),
        jnp.minimum(jnp.where(is_finite, freedom + 2 * prior_half, jnp.inf), freedom * count),
    )


def _trigamma_inverse(target: Array) -> Array:
    """Newton's method on 1 / trigamma, which is convex and nearly linear."""

    def improve(_: Array, y: Array) -> Array:
        trigamma, slope = zeta(2.0, y), -2 * zeta(3.0, y)
        return y + trigamma * (1 - trigamma / target) / slope

    return jax.lax.fori_loop(0, _NEWTON_STEPS, improve, 0.5 + 1 / target)
