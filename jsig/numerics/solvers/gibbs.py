"""Gibbs sampling of probit regression on orthogonal factors, under hierarchical normal priors.

    P(s_i) = Phi(s_i sum_j gamma_j factor_ji),  gamma_j ~ N(0, 1 / lambda_j),  lambda_j ~ Exp(1)

A sweep draws the latent normals of Albert and Chib (1993), then the coefficients, which are
independent because the factors are orthogonal, then the precisions. Three additions leave the
posterior as it is:

- Where classes separate, the latent normals pin the size of the coefficients and the chain crawls.
  So each sweep also proposes to stretch the most telling coefficients by a common factor.
- With many rows they pin the direction too. So each round of sweeps begins with a Hamiltonian move
  of all coefficients (Neal 2011), whose step size each chain learns while it warms up.
- A row of weight w has the likelihood Phi(m)^w, for which there is no latent normal. It is given
  that of Phi(sqrt(w) m + offset), which has the same slope at 0 and the same tail, and a Metropolis
  test corrects the difference. With weights of 0 and 1 there is none, and the test always passes.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jsig.numerics.keys import side_key
from jsig.numerics.linalg import matmul
from jsig.numerics.solvers.normal_tails import (
    log_cdf,
    mills_ratio,
    positive_normal,
    slope_and_curvature,
)

_LEAPS, _ACCEPTED = 24, 0.75
# Chains mix more slowly on more rows, so a draw then takes several rounds of all the moves.
_ROWS_PER_ROUND = 200


class _Model(NamedTuple):
    signed: Float[Array, "r n"]  # each factor times the rows' signs
    weight: Float[Array, " n"]
    offset: Float[Array, " n"]
    information: Float[Array, " r"]
    rank: Float[Array, " r"]  # from 1, by covariance with the labels


class _Chain(NamedTuple):
    coefficients: Float[Array, " r"]
    precisions: Float[Array, " r"]
    margin: Float[Array, " n"]


def sample_probit(
    factors: Float[Array, "r n"],
    signs: Float[Array, " n"],
    weight: Float[Array, " n"],
    key: Array,
    *,
    chains: int,
    draws: int,
    thinning: int,
) -> Float[Array, "chains draws r"]:
    """Draws of the coefficients. The factors must be orthogonal under `weight`.

    Chains start apart, and first run a quarter of their length unrecorded.
    """
    signed, (count, rows) = factors * signs, factors.shape
    strength = jnp.abs(matmul(signed, weight))
    information = matmul(factors**2, weight)
    rank = (strength >= strength[:, None]).sum(axis=1).astype(factors.dtype)
    model = _Model(signed, weight, _matching_offset(weight), information, rank)
    sweep_all = jax.vmap(_sweep, (None, 0, 0))
    width = rows + 3 * count + 4

    rounds, leap_all = 1 + rows // _ROWS_PER_ROUND, jax.vmap(_hamiltonian_move, (None, 0, 0, 0))
    warm_up = -(-draws // 4) * rounds

    def record(carry: tuple[_Chain, Array], index: Array) -> tuple[tuple[_Chain, Array], Array]:
        # One call for all that the sweeps need: each call of the generator is a loop in XLA.
        (state, step), shape, dtype = carry, (thinning + 1, chains, width), factors.dtype
        uniform = jax.random.uniform(side_key(key, index), shape, dtype, jnp.finfo(dtype).epsneg)
        state, chance = leap_all(model, state, step, uniform[0])
        step *= jnp.exp(jnp.where(index < warm_up, 1 - index / warm_up, 0) * (chance - _ACCEPTED))
        state, _ = jax.lax.scan(lambda s, u: (sweep_all(model, s, u), None), state, uniform[1:])
        return (state, step), state.coefficients

    first = jax.random.normal(key, (chains, count), factors.dtype)
    start = _Chain(first, jnp.ones_like(first), matmul(first, signed))
    step = jnp.full(chains, 0.3, factors.dtype)
    _, recorded = jax.lax.scan(record, (start, step), jnp.arange(warm_up + draws * rounds))
    return recorded[warm_up::rounds].swapaxes(0, 1)


def _hamiltonian_move(
    model: _Model, chain: _Chain, step: Array, uniform: Array
) -> tuple[_Chain, Array]:
    """Given the precisions. Also gives the chance that the move had of being accepted."""
    count, precisions = len(chain.coefficients), chain.precisions
    # Only the rows near the boundary curve the likelihood, so most of the information is idle.
    stride = step * (0.5 + uniform[count]) / jnp.sqrt(precisions + 0.02 * model.information)

    def energy(point: Array, momentum: Array, margin: Array) -> Array:
        prior = (precisions * point**2 + momentum**2).sum() / 2
        return prior - matmul(model.weight, log_cdf(margin))

    def leap(_: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        point = state[0] + stride * state[1] / 2
        pull = matmul(model.signed, model.weight * mills_ratio(matmul(point, model.signed)))
        momentum = state[1] + stride * (pull - precisions * point)
        return point + stride * momentum / 2, momentum

    start = chain.coefficients, _normal(uniform[:count])
    point, momentum = jax.lax.fori_loop(0, _LEAPS, leap, start)
    margin = matmul(point, model.signed)
    gain = energy(*start, chain.margin) - energy(point, momentum, margin)
    chance = jnp.nan_to_num(jnp.exp(jnp.minimum(gain, 0)))
    moved = _Chain(point, precisions, margin)
    return jax.tree.map(lambda *both: jnp.where(uniform[-1] < chance, *both), moved, chain), chance


def _matching_offset(weight: Array) -> Array:
    """The offset at which Phi(sqrt(w) m + offset) has the slope of Phi(m)^w at m = 0."""
    wanted = jnp.sqrt(jnp.clip(weight, 1e-4)) * mills_ratio(jnp.zeros_like(weight))

    def newton(_: Array, offset: Array) -> Array:
        slope, curvature = slope_and_curvature(offset)
        return offset + (slope - wanted) / curvature

    return jnp.where(weight == 1, 0, jax.lax.fori_loop(0, 12, newton, jnp.zeros_like(weight)))


def _sweep(model: _Model, chain: _Chain, uniform: Array) -> _Chain:
    count, root = len(chain.coefficients), jnp.sqrt(model.weight)
    normal = _normal(uniform[: 2 * count + 1])
    for_precisions, for_rows = uniform[2 * count + 1 : 3 * count + 1], uniform[3 * count + 1 : -3]
    log_tests, for_size = jnp.log(uniform[-3:-1]), uniform[-1]

    latent = positive_normal(root * chain.margin + model.offset, for_rows) - model.offset
    precision = model.information + chain.precisions
    drawn = matmul(model.signed, root * latent) / precision + normal[:count] / jnp.sqrt(precision)
    margins = jnp.stack([chain.margin, matmul(drawn, model.signed)])
    true, stand_in = log_cdf(jnp.stack([margins, root * margins + model.offset]))
    excess = (model.weight * true - stand_in).sum(axis=1, where=model.weight > 0)
    passes = log_tests[0] <= excess[1] - excess[0]
    coefficients = jnp.where(passes, drawn, chain.coefficients)
    margin, log_likelihoods = (jnp.where(passes, pair[1], pair[0]) for pair in (margins, true))

    # With its precision integrated out, a coefficient has Student's t prior on 2 degrees.
    is_stretched = model.rank <= (count + 1) ** (for_size**2)
    log_factors = is_stretched * normal[-1] / jnp.sqrt(jnp.maximum(is_stretched.sum(), 1))
    stretched = coefficients * jnp.exp(log_factors)
    new_margin = matmul(stretched, model.signed)
    prior_gain = log_factors - 1.5 * jnp.log((2 + stretched**2) / (2 + coefficients**2))
    gain = matmul(model.weight, log_cdf(new_margin) - log_likelihoods) + prior_gain.sum()
    coefficients = jnp.where(log_tests[1] <= gain, stretched, coefficients)
    margin = jnp.where(log_tests[1] <= gain, new_margin, margin)

    gamma_three_halves = normal[count:-1] ** 2 / 2 - jnp.log(for_precisions)
    return _Chain(coefficients, gamma_three_halves / (1 + coefficients**2 / 2), margin)


def _normal(uniform: Array) -> Array:
    return 2**0.5 * jax.lax.erf_inv(2 * uniform - 1)
