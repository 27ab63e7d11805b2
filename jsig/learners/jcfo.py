"""Joint classifier and feature optimisation."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jsig.core.component import POSITIVE, Range, hyper, static, upper_bound
from jsig.core.contracts import Problem, Problems, Relevance, Summary
from jsig.core.data import TrainingSet
from jsig.core.features import Features
from jsig.learners.latent import (
    LatentClassifier,
    LatentParams,
    is_flat,
    linear_latent,
    probit_log_odds,
    training_rows,
)
from jsig.numerics.batching import one_lane_at_a_time
from jsig.numerics.linalg import matmul
from jsig.numerics.solvers.joint_scales import KERNELS, ScaledKernel, joint_path

JCFO_EMPTY = Problem(
    "jcfo collapsed to the empty model, which gives every sample the same probability. Lower its "
    "penalties; if they were tuned, the data show no signal",
    only_if_chosen=True,
)

_ITERATIONS = Range(1, 10_000, integer=True)
_CUTS = (1e-3, 1e-4, 1e-5)
_MOST_CUT_AWAY = 0.01


class JCFOParams(NamedTuple):
    """`slopes` serve the linear kernel, and `rows` the others."""

    intercept: Float[Array, " tasks"]
    sample_weights: Float[Array, "tasks n"]
    scales: Float[Array, "tasks p"]
    slopes: Float[Array, "tasks p"] | None
    rows: Float[Array, "n p"] | None
    problems: Problems


class JCFO(LatentClassifier, name="jcfo"):
    """A sparse kernel classifier and a scale for every gene, learned in one fit.

    The joint classifier and feature optimisation of Krishnapuram, Carin and Hartemink (2004).
    On standardized genes, P(y = 1 | x) = Phi(b + sum_i beta_i K(x, x_i)), where each gene enters
    the kernel with a scale theta_k >= 0. EM lowers the negative log posterior

        -sum_i weight_i log P(y_i | x_i) + penalty sum_i |beta_i| + gene_penalty sum_k theta_k.

    In the signature, `weights` lists the genes with their scales as `importance`, and
    `kept_samples` the training samples with their beta.

    Args:
        penalty: The rate of the Laplacian prior on beta, the root of the paper's gamma_1.
        gene_penalty: That of the exponential prior on theta; by default the same. With the linear
            kernel the optimum depends only on the product of the two, so tune `penalty` alone.
        iterations: How many EM iterations to run. Stopping early regularises: with far more genes
            than samples the optimum predicts worse. A grid costs one fit.
        kernel: With S = sum_k theta_k x_k z_k, "linear" is S, "polynomial" (1 + S)^degree - 1,
            and "rbf" exp(-sum_k theta_k (x_k - z_k)^2).
        degree: Of the polynomial kernel.
        max_iterations: The largest `iterations`; needed only when that is a traced value.
        class_weight: As for `svm`.
    """

    penalty: float = hyper(default=1.0, simpler="larger", range=POSITIVE)
    gene_penalty: float | None = hyper(default=None, simpler="larger", range=POSITIVE)
    iterations: int = hyper(default=50, simpler="smaller", range=_ITERATIONS)
    kernel: str = static(default="linear", choices=KERNELS, kw_only=True)
    degree: int = static(default=2, range=Range(1, 10, integer=True), kw_only=True)
    max_iterations: int = upper_bound("iterations", _ITERATIONS)

    @property
    def _kernel(self) -> ScaledKernel:
        return ScaledKernel(self.kernel, self.degree)

    def fit_tasks(self, data: TrainingSet, signs: Array, key: Array) -> JCFOParams:
        rows = training_rows(data)
        gene_penalty = self.penalty if self.gene_penalty is None else self.gene_penalty
        penalties = (jnp.asarray(own, rows.dtype) for own in (self.penalty, gene_penalty))
        solve = one_lane_at_a_time(functools.partial(joint_path, self._kernel, self.max_iterations))
        path = jax.vmap(solve, (None, 0, None, None, None))(rows, signs, data.weight, *penalties)
        fit = jax.tree.map(lambda part: part[:, jnp.asarray(self.iterations, int) - 1], path)

        is_empty = is_flat(fit.latent, data.weight)
        beta, scales = (
            jnp.where(is_empty[:, None], 0, jax.vmap(_without_traces)(own))
            for own in (fit.beta, fit.scales)
        )
        # Refitted so that cutting traces away leaves the mean of the latent function as it was.
        share, problems = data.weight / data.weight.sum(), {JCFO_EMPTY: is_empty}
        if self.kernel == "linear":
            slopes = scales * matmul(beta, rows)
            return JCFOParams(matmul(fit.latent, share), beta, scales, slopes, None, problems)
        intercept = matmul(fit.latent - self._expansion(rows, rows, scales, beta), share)
        return JCFOParams(intercept, beta, scales, None, rows, problems)

    def _expansion(self, x: Array, rows: Array, scales: Array, beta: Array) -> Array:
        @one_lane_at_a_time
        def of_task(x: Array, rows: Array, scales: Array, beta: Array) -> Array:
            return matmul(self._kernel.gram(jnp.where(scales > 0, x, 0), rows, scales), beta)

        return jax.vmap(of_task, (None, None, 0, 0))(x, rows, scales, beta)

    def log_odds_of_tasks(self, fitted: JCFOParams, features: Features) -> Array:
        if fitted.slopes is not None:
            return probit_log_odds(fitted.intercept + linear_latent(fitted.slopes, features))
        assert fitted.rows is not None
        found = self._expansion(features.dense(), fitted.rows, fitted.scales, fitted.sample_weights)
        return probit_log_odds(fitted.intercept + found.T)

    def relevance_of_tasks(self, fitted: JCFOParams, features: Features) -> Relevance:
        return Relevance.of(fitted.scales > 0, fitted.scales, fitted.slopes)

    def summary(self, params: LatentParams) -> Summary:
        return Summary(kept_samples=params.fitted.sample_weights)


def _without_traces(values: Float[Array, " m"]) -> Float[Array, " m"]:
    """EM only shrinks what it drops. Zero the entries below the highest of the cuts, relative to
    the largest entry, that takes away no more than a hundredth of the total."""
    size = jnp.abs(values)
    cuts = size.max() * jnp.asarray(_CUTS, size.dtype)
    lost = jnp.where(size < cuts[:, None], size, 0).sum(axis=1)
    return jnp.where(
        size < jnp.where(lost <= _MOST_CUT_AWAY * size.sum(), cuts, 0).max(), 0, values
    )
