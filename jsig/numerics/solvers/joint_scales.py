"""EM for a sparse kernel probit model and a scale for every feature, together.

With S = X diag(theta) X' and f = b + K(S) beta, each iteration lowers
F = -sum_i w_i log Phi(s_i f_i) + sample_penalty |beta|_1 + gene_penalty sum(theta)
by an EM step in beta, then by a Gauss-Newton step in theta >= 0 of the same ridge form.
"""

import dataclasses
import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jsig.numerics.linalg import matmul, weighted_gram
from jsig.numerics.quantiles import marked_indices
from jsig.numerics.solvers.descent import (
    backtrack,
    factor_plus_identity,
    ridge_step,
    slot_counts,
    solve_factored,
)
from jsig.numerics.solvers.normal_tails import log_cdf, mills_ratio

KERNELS = ("linear", "polynomial", "rbf")
# Entries below this share of their vector's largest become 0, and stay 0.
_VANISHED = 1e-6
# A latent function this flat only shrinks further, by ever smaller numbers.
_EMPTY = 1e-8
_FEWEST_COLUMNS = 100
_MOST_STAGES = 4
_FEWEST_FOR_LOW_RANK = 128


@dataclasses.dataclass(frozen=True)
class ScaledKernel:
    """S itself, (1 + S)^degree - 1, or exp(-sum_k theta_k (x_k - z_k)^2)."""

    kind: str
    degree: int

    def gram(
        self, left: Float[Array, "m p"], right: Float[Array, "n p"], scales: Float[Array, " p"]
    ) -> Float[Array, "m n"]:
        inner = weighted_gram(left, scales) if left is right else matmul(left, (right * scales).T)
        if self.kind == "rbf":
            lengths = matmul(left**2, scales)[:, None] + matmul(right**2, scales)
            return jnp.exp(jnp.minimum(2 * inner - lengths, 0))
        return inner if self.kind == "linear" else (1 + inner) ** self.degree - 1

    def latent(self, x: Array, scales: Array, beta: Array) -> Float[Array, " n"]:
        if self.kind == "linear":
            return matmul(x, scales * matmul(beta, x))
        return matmul(self.gram(x, x, scales), beta)

    def jacobian(self, x: Array, scales: Array, beta: Array) -> Float[Array, "n p"]:
        """The derivative of `latent` in the scales, for the kernels that are not linear."""
        if self.kind == "polynomial":
            mixed = self.degree * (1 + matmul(x, (x * scales).T)) ** (self.degree - 1) * beta
            return x * matmul(mixed, x)
        mixed = self.gram(x, x, scales) * beta
        return x * (2 * matmul(mixed, x) - x * mixed.sum(axis=1)[:, None]) - matmul(mixed, x**2)


class JointFit(NamedTuple):
    """From `joint_path`, each field has a leading axis over the iterations."""

    intercept: Array
    beta: Float[Array, " n"]
    scales: Float[Array, " p"]
    latent: Float[Array, " n"]


class _Posterior(NamedTuple):
    signs: Float[Array, " n"]
    weight: Float[Array, " n"]
    sample_penalty: Array
    gene_penalty: Array

    def value(self, fit: JointFit) -> Array:
        prior = self.sample_penalty * jnp.abs(fit.beta).sum() + self.gene_penalty * fit.scales.sum()
        return prior - matmul(self.weight, log_cdf(self.signs * fit.latent))

    def residual(self, fit: JointFit) -> Float[Array, " n"]:
        """The E-step: how far each row's latent variable is expected to lie from f."""
        return self.weight * self.signs * mills_ratio(self.signs * fit.latent)

    def mean(self, rows: Array) -> Array:
        return matmul(self.weight / self.weight.sum(), rows)


def joint_path(
    kernel: ScaledKernel,
    iterations: int,
    x: Float[Array, "n p"],
    signs: Float[Array, " n"],
    weight: Float[Array, " n"],
    sample_penalty: Array,
    gene_penalty: Array,
) -> JointFit:
    """The fit after each iteration. `x` is standardized, with zeros where rows or columns are out.

    Most scales soon vanish. The loop then goes on with a narrower matrix, which changes nothing.
    """
    posterior = _Posterior(signs, weight, sample_penalty, gene_penalty)
    fit = _ridge_start(kernel, x, posterior)
    path = jax.tree.map(lambda part: jnp.zeros((iterations, *part.shape), part.dtype), fit)
    done, value, columns = jnp.int32(0), posterior.value(fit), jnp.arange(x.shape[1])
    narrower = slot_counts(x.shape[1], _FEWEST_COLUMNS)[-_MOST_STAGES:-1][::-1]
    for stage, width in enumerate([*narrower, -1]):
        own = path._replace(scales=jnp.zeros((iterations, len(columns)), x.dtype))
        done, fit, value, own = _iterate(kernel, x, posterior, width, (done, fit, value, own))
        scales = path.scales.at[:, columns].add(own.scales) if stage else own.scales
        path = own._replace(scales=scales)
        if width > 0:
            is_alive = fit.scales != 0
            has_one = jnp.arange(width) < is_alive.sum()
            alive = jnp.where(has_one, marked_indices(is_alive, width), fit.scales.argmin())
            x, columns, fit = x[:, alive], columns[alive], fit._replace(scales=fit.scales[alive])
    return path


_Carry = tuple[Array, JointFit, Array, JointFit]


def _iterate(
    kernel: ScaledKernel, x: Array, posterior: _Posterior, until_alive: int, start: _Carry
) -> _Carry:
    step_in_beta, covariance = functools.partial(_step_in_beta, kernel), None
    if kernel.kind == "linear" and len(x) >= max(2 * x.shape[1], _FEWEST_FOR_LOW_RANK):
        root = jnp.linalg.qr(x * jnp.sqrt(posterior.weight)[:, None], mode="r")
        step_in_beta = functools.partial(_low_rank_step_in_beta, root)
        covariance = matmul(root.T, root)

    def goes_on(carry: _Carry) -> Array:
        done, fit, _, path = carry
        return (done < len(path.intercept)) & (jnp.count_nonzero(fit.scales) > until_alive)

    def iteration(carry: _Carry) -> _Carry:
        done, fit, value, path = carry
        fit, value = step_in_beta(x, posterior, fit, value)
        fit, value = _step_in_scales(kernel, x, covariance, posterior, fit, value)
        is_empty = jnp.abs(fit.latent - fit.intercept).max() + fit.scales.sum() < _EMPTY
        fit = fit._replace(scales=jnp.where(is_empty, 0, fit.scales))
        return done + 1, fit, value, jax.tree.map(lambda all, new: all.at[done].set(new), path, fit)

    return jax.lax.while_loop(goes_on, iteration, start)


def _ridge_start(kernel: ScaledKernel, x: Array, posterior: _Posterior) -> JointFit:
    """Equal scales that sum to 1 (1/2 for RBF), and a ridge regression on the labels."""
    is_live, weight = (x != 0).any(axis=0).astype(x.dtype), posterior.weight
    scales = is_live / jnp.maximum(is_live.sum(), 1) / (2 if kernel.kind == "rbf" else 1)
    gram = kernel.gram(x, x, scales)
    centred = (gram - posterior.mean(gram)).T
    beta = ridge_step(centred, weight, weight, matmul(centred, weight * posterior.signs))
    latent = matmul(gram, beta)
    intercept = posterior.mean(posterior.signs - latent)
    return JointFit(intercept, beta, scales, intercept + latent)


def _step_in_beta(
    kernel: ScaledKernel, x: Array, posterior: _Posterior, fit: JointFit, value: Array
) -> tuple[JointFit, Array]:
    gram, residual = kernel.gram(x, x, fit.scales), posterior.residual(fit)
    means, penalty = posterior.mean(gram), posterior.sample_penalty
    centred = (gram - means).T
    slope = matmul(centred, residual) - penalty * jnp.sign(fit.beta)
    step = ridge_step(centred, posterior.weight, jnp.abs(fit.beta) / penalty, slope)
    shift = residual.sum() / posterior.weight.sum() - matmul(means, step)

    def trial(share: Array) -> tuple[JointFit, Array]:
        intercept, beta = fit.intercept + share * shift, _pruned(fit.beta + share * step)
        found = JointFit(intercept, beta, fit.scales, intercept + matmul(gram, beta))
        return found, posterior.value(found)

    return backtrack(trial, fit, value)


def _low_rank_step_in_beta(
    root: Float[Array, "p p"], x: Array, posterior: _Posterior, fit: JointFit, value: Array
) -> tuple[JointFit, Array]:
    """The same step for a linear kernel of few genes, in their dimension. It builds no kernel.

    `root' root` is the genes' weighted covariance, and their means are 0.
    """
    residual, penalty = posterior.residual(fit), posterior.sample_penalty
    variance = jnp.abs(fit.beta) / penalty
    slope = matmul(x, fit.scales * matmul(residual, x)) - penalty * jnp.sign(fit.beta)
    thin, right = matmul(root * fit.scales, x.T), variance * slope
    solved = solve_factored(
        factor_plus_identity(weighted_gram(thin, variance)), matmul(thin, right)
    )
    step, shift = right - variance * matmul(solved, thin), residual.sum() / posterior.weight.sum()

    def trial(share: Array) -> tuple[JointFit, Array]:
        intercept, beta = fit.intercept + share * shift, _pruned(fit.beta + share * step)
        latent = intercept + matmul(x, fit.scales * matmul(beta, x))
        found = JointFit(intercept, beta, fit.scales, latent)
        return found, posterior.value(found)

    return backtrack(trial, fit, value)


def _step_in_scales(
    kernel: ScaledKernel,
    x: Array,
    covariance: Array | None,
    posterior: _Posterior,
    fit: JointFit,
    value: Array,
) -> tuple[JointFit, Array]:
    residual, weight, penalty = posterior.residual(fit), posterior.weight, posterior.gene_penalty
    # The Jacobian is `design * factor + means`. For the linear kernel it is never formed.
    if kernel.kind == "linear":
        design, factor, means = x, matmul(fit.beta, x), jnp.zeros_like(fit.scales)
    else:
        jacobian = kernel.jacobian(x, fit.scales, fit.beta)
        means = posterior.mean(jacobian)
        design, factor = jacobian - means, jnp.ones_like(means)
    slope = factor * matmul(residual, design)
    # The second term slows the scales that are heading below 0.
    variance = fit.scales / (penalty + jnp.maximum(-slope - means * residual.sum(), 0))
    if covariance is None:
        step = _wide_ridge_step(design, factor, weight, variance, slope - penalty)
    else:
        spread = jnp.sqrt(variance)
        lower = factor_plus_identity(covariance * jnp.outer(spread * factor, spread * factor))
        step = spread * solve_factored(lower, spread * (slope - penalty))
    shift = residual.sum() / weight.sum() - matmul(means, step)

    def trial(share: Array) -> tuple[JointFit, Array]:
        intercept = fit.intercept + share * shift
        scales = _pruned(jnp.maximum(fit.scales + share * step, fit.scales / 10))
        found = JointFit(
            intercept, fit.beta, scales, intercept + kernel.latent(x, scales, fit.beta)
        )
        return found, posterior.value(found)

    return backtrack(trial, fit, value)


def _wide_ridge_step(
    design: Float[Array, "n p"], factor: Array, weight: Array, variance: Array, slope: Array
) -> Float[Array, " p"]:
    """`ridge_step` for the matrix `design * factor`, in the smaller of its two dimensions."""
    if design.shape[1] <= len(design):
        return ridge_step((design * factor).T, weight, variance, slope)
    root = jnp.sqrt(weight)
    gram = weighted_gram(design, factor**2 * variance) * root * root[:, None]
    right = root * matmul(design, factor * variance * slope)
    solved = root * solve_factored(factor_plus_identity(gram), right)
    return variance * (slope - factor * matmul(solved, design))


def _pruned(values: Array) -> Array:
    return jnp.where(jnp.abs(values) < _VANISHED * jnp.abs(values).max(), 0, values)
