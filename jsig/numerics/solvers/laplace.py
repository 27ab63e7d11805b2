"""Laplace's approximation for a Gaussian process with a logistic likelihood.

The notation is that of Rasmussen and Williams (2006), algorithms 3.1, 3.2 and 5.1: K is the prior
covariance, W the likelihood's curvature, and B = I + W^1/2 K W^1/2 = L L'.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from jsig.numerics.linalg import matmul
from jsig.numerics.solvers.bounded import minimise_in_box
from jsig.numerics.solvers.descent import (
    backtrack,
    factor_plus_identity,
    invert_factor,
    solve_factored,
)
from jsig.numerics.solvers.normal_tails import log_cdf

_MOST_NEWTON_STEPS = 50
# A slope of the log evidence in the log settings that no longer matters.
_FLAT_ENOUGH = 0.05


class Mode(NamedTuple):
    dual: Float[Array, " n"]  # K^-1 f
    latent: Float[Array, " n"]
    root_curvature: Float[Array, " n"]
    inverse_factor: Float[Array, "n n"]
    log_evidence: Array
    converged: Bool[Array, ""]

    def predict(self, cross: Float[Array, "m n"], own: Float[Array, " m"]) -> tuple[Array, Array]:
        """The latent mean and variance of rows with these prior covariances and variances."""
        explained = matmul(self.inverse_factor, (cross * self.root_curvature).T)
        return matmul(cross, self.dual), jnp.maximum(own - (explained**2).sum(axis=0), 0)

    def among(self, rows: Array, count: int) -> "Mode":
        """As if fitted on `count` rows, of which all but these had weight 0."""
        source = jnp.full(count, len(rows)).at[rows].set(jnp.arange(len(rows)))
        dual, latent, root = (jnp.pad(part, (0, 1))[source] for part in self[:3])
        factor = jnp.pad(self.inverse_factor, (0, 1))[source][:, source]
        return Mode(dual, latent, root, factor, *self[4:])


class _Newton(NamedTuple):
    mode: Mode  # with L itself in place of its inverse
    value: Array
    moved: Float[Array, " n"]  # since the factor was computed
    decrement: Array
    steps: Array


def find_mode(
    covariance: Float[Array, "n n"], signs: Array, weight: Array, guess: Float[Array, " n"]
) -> tuple[Mode, Float[Array, " n"]]:
    """Newton's method from a guess at the latent values. Also gives its last, tiny, step."""
    tolerance = 1e-12 if covariance.dtype == jnp.float64 else 1e-6

    def newton(state: _Newton) -> _Newton:
        dual, latent = state.mode[:2]
        wrong = jax.nn.sigmoid(-signs * latent)
        curvature = weight * wrong * jax.nn.sigmoid(signs * latent)
        root = jnp.sqrt(curvature)
        factor = factor_plus_identity(covariance * root * root[:, None])
        # Solving for the change, not the new value, lets each step mend the last one's rounding.
        unexplained = jnp.where(state.steps == 0, latent, 0)
        slope = weight * signs * wrong - dual + curvature * unexplained
        step = slope - root * solve_factored(factor, root * matmul(covariance, slope))
        change = matmul(covariance, step)
        decrement = jnp.abs(matmul(step, change)) + matmul(curvature, change**2)

        def trial(share: Array) -> tuple[tuple[Array, Array], Array]:
            found = dual + share * step, latent - unexplained + share * change
            return found, matmul(*found) / 2 + matmul(weight, jax.nn.softplus(-signs * found[1]))

        # Near the mode a full step is safe, and rounding hides what it gains.
        slack = jnp.where(decrement < 0.01, 0.01, 0)
        found, value = backtrack(trial, (dual, latent - unexplained), state.value, slack)
        decrement = jnp.where(state.steps == 0, jnp.inf, decrement)
        at_rounding = (decrement < 1e-3) & (decrement > state.decrement / 2)
        log_evidence = -value - jnp.log(jnp.diagonal(factor)).sum()
        converged = (decrement < tolerance) | at_rounding
        mode = Mode(found[0], found[1], root, factor, log_evidence, converged)
        return _Newton(mode, value, found[1] - latent, decrement, state.steps + 1)

    zeros, at_zero = jnp.zeros_like(guess), np.log(2) * weight.sum()
    mode = Mode(zeros, guess, zeros, jnp.zeros_like(covariance), -at_zero, jnp.array(False))
    state = jax.lax.while_loop(
        lambda state: ~state.mode.converged & (state.steps < _MOST_NEWTON_STEPS),
        newton,
        _Newton(mode, at_zero, zeros, jnp.full_like(at_zero, jnp.inf), jnp.int32(0)),
    )
    return state.mode._replace(inverse_factor=invert_factor(state.mode[3])), state.moved


def maximise_evidence(
    covariance_at: Callable[[Array], Float[Array, "n n"]],
    start: Float[Array, " m"],
    bounds: tuple[Array, Array],
    signs: Array,
    weight: Array,
) -> tuple[Float[Array, " m"], Mode]:
    """The settings of the covariance with the highest marginal likelihood, and their mode."""

    def objective(settings: Array, nearby: Mode) -> tuple[Array, Array, Mode]:
        covariance, pull_back = jax.vjp(covariance_at, settings)
        mode, moved = find_mode(covariance, signs, weight, nearby.latent)
        inverse = matmul(mode.inverse_factor.T, mode.inverse_factor)
        precision = inverse * mode.root_curvature * mode.root_curvature[:, None]
        # The mode moves with the settings, and log det B moves with the mode.
        by_latent = (1 - jnp.diagonal(inverse)) * jnp.tanh(mode.latent / 2) / 2
        implicit = by_latent - matmul(precision, matmul(covariance, by_latent))
        by_covariance = (mode.dual / 2 + implicit)[:, None] * mode.dual - precision / 2
        mode = mode._replace(log_evidence=mode.log_evidence + matmul(by_latent, moved))
        return -mode.log_evidence, -pull_back(by_covariance)[0], mode

    zeros = jnp.zeros_like(weight)
    nothing = Mode(zeros, zeros, zeros, jnp.diag(zeros), zeros.sum(), jnp.array(False))
    tolerance = 1e-5 if weight.dtype == jnp.float64 else 1e-3
    settings, mode, slope = minimise_in_box(objective, start, bounds, nothing, tolerance)
    return settings, mode._replace(converged=mode.converged & (slope < _FLAT_ENOUGH))


def averaged_log_odds(mean: Float[Array, " m"], variance: Float[Array, " m"]) -> Float[Array, " m"]:
    """The log odds of E[sigmoid(f)] for normal f.

    A logistic variable is a normal one whose standard deviation is twice a Kolmogorov variable
    (Andrews and Mallows 1974). So this is a mean of probits, accurate for any variance.
    """
    nodes, terms = np.geomspace(0.3, 3.5, 16), np.arange(1, 21)[:, None]
    mass = nodes**2 * (-((-1.0) ** terms) * terms**2 * np.exp(-2 * (terms * nodes) ** 2)).sum(
        axis=0
    )
    squares, log_mass = jnp.asarray(np.stack([4 * nodes**2, np.log(mass)]), mean.dtype)
    margin = mean[:, None] / jnp.sqrt(variance[:, None] + squares)
    sides = jax.nn.logsumexp(log_mass + log_cdf(jnp.stack([-margin, margin])), axis=-1)
    return sides[1] - sides[0]
