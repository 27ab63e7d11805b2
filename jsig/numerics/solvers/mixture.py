"""A mixture of Gaussians by expectation-maximisation, on rows whose noise variance is about 1."""

from __future__ import annotations

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jsig.numerics.batching import one_lane_at_a_time
from jsig.numerics.linalg import matmul, ratio
from jsig.numerics.solvers.descent import invert_factor

_MOST_STEPS, _POWER_STEPS = 2000, 20
# EM stops when no row's share in any component moves by more than this.
_TOLERANCE = 5e-4
_EMPTY = -1e30


class Mixture(NamedTuple):
    log_share: Float[Array, " components"]
    mean: Float[Array, "components p"]
    whitener: Array  # (components, p) inverse deviations, or (components, p, p) inverse factors

    def log_joint(self, rows: Float[Array, "n p"], used: Array) -> Float[Array, "components n"]:
        """Log densities of the `used` columns, but for the factor (2 pi)^(-1/2) of each."""
        offsets = jnp.where(used, rows - self.mean[:, None], 0)
        if self.whitener.ndim == 2:
            white, diagonal = offsets * self.whitener[:, None], self.whitener
        else:
            white = matmul(offsets, self.whitener.mT)
            diagonal = jnp.diagonal(self.whitener, axis1=1, axis2=2)
        constant = self.log_share + jnp.log(diagonal).sum(axis=1)
        return constant[:, None] - (white**2).sum(axis=2) / 2


def fit_mixture(
    rows: Float[Array, "n p"],
    weight: Float[Array, " n"],
    used: Bool[Array, " p"],
    is_open: Bool[Array, " components"],
    prior: Array,
    *,
    full: bool,
) -> tuple[Mixture, Bool[Array, ""]]:
    """The mixture of the open components, and whether EM converged.

    Each covariance is (scatter + prior I) / (weight + prior), so no component can collapse.
    """
    solve = one_lane_at_a_time(functools.partial(_expectation_maximisation, full))
    return solve(rows, weight, used, is_open, prior)


def _expectation_maximisation(
    full: bool, rows: Array, weight: Array, used: Array, is_open: Array, prior: Array
) -> tuple[Mixture, Array]:
    rows = jnp.where((weight > 0)[:, None] & used, rows, 0)

    def maximise(shares: Array) -> Mixture:
        own = shares * weight
        size = own.sum(axis=1, keepdims=True)
        mean = matmul(ratio(own, size), rows)
        offsets = rows - mean[:, None]
        weighted = own[..., None] * offsets
        least = jnp.where(used, prior / (size + prior), 1)
        if full:
            scatter = matmul(weighted.mT, offsets) / (size + prior)[..., None]
            whitener = jax.vmap(_inverse_factor)(scatter + jax.vmap(jnp.diag)(least))
        else:
            whitener = jax.lax.rsqrt((weighted * offsets).sum(axis=1) / (size + prior) + least)
        log_share = jnp.where(size > 0, jnp.log(size / size.sum()), _EMPTY)
        return Mixture(log_share[:, 0], mean, whitener)

    def step(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        shares, _, count = state
        new = jax.nn.softmax(maximise(shares).log_joint(rows, used), axis=0)
        return new, (jnp.abs(new - shares) * (weight > 0)).max(), count + 1

    start = _first_shares(rows, weight, is_open), jnp.ones((), rows.dtype), jnp.asarray(0)
    shares, moved, _ = jax.lax.while_loop(
        lambda state: (state[1] > _TOLERANCE) & (state[2] < _MOST_STEPS), step, start
    )
    return maximise(shares), moved <= _TOLERANCE


@one_lane_at_a_time
def _inverse_factor(covariance: Float[Array, "p p"]) -> Float[Array, "p p"]:
    return invert_factor(jnp.linalg.cholesky(covariance))


def _first_shares(rows: Array, weight: Array, is_open: Array) -> Float[Array, "components n"]:
    """Soft slices across the first principal component: a start that needs no random draw."""
    share = ratio(weight, weight.sum())
    centred = rows - matmul(share, rows)

    def towards_first_component(_: Array, position: Array) -> Array:
        position = matmul(centred, matmul(share * position, centred))
        return ratio(position, jnp.sqrt(matmul(share, position**2)))

    position = jax.lax.fori_loop(0, _POWER_STEPS, towards_first_component, (centred**2).sum(axis=1))
    count = is_open.sum()
    middles = (2 * jnp.arange(len(is_open)) + 1 - count) * 1.5 / count
    nearness = -count * (position - middles[:, None]) ** 2
    return jax.nn.softmax(jnp.where(is_open[:, None], nearness, _EMPTY), axis=0)
