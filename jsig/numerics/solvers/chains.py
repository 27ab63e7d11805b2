"""Whether Markov chains can be trusted, after Gelman et al., Bayesian Data Analysis (3rd ed.)."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jsig.numerics.linalg import ratio

_MOST_LAGS = 500


class Diagnostics(NamedTuple):
    r_hat: Float[Array, " m"]
    effective_draws: Float[Array, " m"]


def diagnose(draws: Float[Array, "chains draws m"]) -> Diagnostics:
    """Split R-hat, and the effective sample size by Geyer's initial positive sequence.

    Both need a finite variance, so the draws first pass through asinh, which tames heavy tails.
    """
    length = draws.shape[1] // 2
    halves = jnp.concatenate([draws[:, :length], draws[:, -length:]])
    typical = jnp.abs(halves).mean(axis=(0, 1))
    halves = jnp.arcsinh(ratio(halves, typical))
    means = halves.mean(axis=1, keepdims=True)
    centred, lags = halves - means, min(length - length % 2, _MOST_LAGS)
    padded = jnp.pad(centred, ((0, 0), (0, lags), (0, 0)))

    def lagged_products(lag: Array) -> Array:
        return (centred * jax.lax.dynamic_slice_in_dim(padded, lag, length, 1)).sum(axis=(0, 1))

    covariance = jax.lax.map(lagged_products, jnp.arange(lags)) / (len(halves) * (length - 1))
    within = covariance[0]
    pooled = within * (length - 1) / length + means.var(axis=(0, 1), ddof=1)

    correlation = 1 - ratio(within - covariance, pooled, 1.0)
    pairs = correlation[::2] + correlation[1::2]
    time = 2 * jnp.where(jnp.cumsum(pairs <= 0, axis=0) == 0, pairs, 0).sum(axis=0) - 1
    r_hat = jnp.sqrt(ratio(pooled, within, jnp.where(pooled > 0, jnp.inf, 1)))
    return Diagnostics(r_hat, len(halves) * length / jnp.maximum(time, 1))
