"""Sparse Bayesian classifiers, on the genes themselves or on a kernel."""

from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jsig.core.component import POSITIVE, hyper, nested
from jsig.core.contracts import Problem, Problems, Relevance, Summary
from jsig.core.data import TrainingSet
from jsig.core.features import Features
from jsig.learners.kernels import Basis, LinearKernel, as_kernel
from jsig.learners.latent import (
    LatentClassifier,
    LatentParams,
    is_flat,
    kernel_relevance,
    linear_latent,
    probit_log_odds,
    training_rows,
)
from jsig.numerics.batching import one_lane_at_a_time
from jsig.numerics.linalg import matmul, ratio
from jsig.numerics.live_rows import on_live_rows
from jsig.numerics.solvers.relevance import solve_relevance
from jsig.numerics.solvers.sparse_probit import SparseFit, solve_sparse_probit

SPR_NOT_CONVERGED = Problem("spr did not converge. Raise its penalty")
SPR_EMPTY = Problem(
    "spr collapsed to the empty model, which gives every sample the same probability. Lower its "
    "penalty; if that was tuned, the data show no signal",
    only_if_chosen=True,
)
RVM_NOT_CONVERGED = Problem("rvm did not converge. Select fewer genes first, or try another kernel")
RVM_EMPTY = Problem(
    "rvm found no gene or sample worth keeping, and gives every sample the same probability. If "
    "you expect a signal, try another kernel",
    only_if_chosen=True,
)

_solve_sparse_probit = one_lane_at_a_time(solve_sparse_probit)


@one_lane_at_a_time
def _solve_relevance(columns: Float[Array, "m n"], signs: Array, weight: Array) -> SparseFit:
    def solve(rows: Array | slice) -> SparseFit:
        own = jnp.pad(columns[:, rows], ((1, 0), (0, 0)), constant_values=1)
        fit = solve_relevance(own, signs[rows], weight[rows])
        return SparseFit(fit.coefficients[1:], fit.coefficients[0], fit.converged)

    return on_live_rows(solve, weight)


class SparseParams(NamedTuple):
    """`slopes` serve the linear models, and `basis` the others."""

    intercept: Float[Array, " tasks"]
    slopes: Float[Array, "tasks p"] | None
    basis: Basis | None
    sample_weights: Float[Array, "tasks n"] | None
    problems: Problems


class _SparseClassifier(LatentClassifier):
    kernel: Any = nested(as_kernel, default=None, kw_only=True)

    not_converged: ClassVar[Problem]
    empty: ClassVar[Problem]

    def _solve(self, columns: Float[Array, "m n"], signs: Array, weight: Array) -> SparseFit:
        raise NotImplementedError

    def fit_tasks(self, data: TrainingSet, signs: Array, key: Array) -> SparseParams:
        basis, live = Basis.of(data, centred=False), data.weight > 0
        is_linear, per_feature = isinstance(self.kernel, LinearKernel), ratio(1.0, basis.count)
        if self.kernel is None:
            columns = training_rows(data).T
        else:
            gram = basis.gram(self.kernel, data.features) * (per_feature if is_linear else 1)
            columns = jnp.where(live & live[:, None], gram.T, 0)
        weights, intercept, converged = jax.vmap(self._solve, (None, 0, None))(
            columns, signs, data.weight
        )
        is_empty = is_flat(matmul(weights, columns), data.weight)
        problems = {self.not_converged: ~converged, self.empty: is_empty}
        if self.kernel is None:
            return SparseParams(intercept, weights, None, None, problems)
        if is_linear:
            slopes = matmul(weights, basis.rows) * per_feature
            return SparseParams(intercept, slopes, None, weights, problems)
        return SparseParams(intercept, None, basis, weights, problems)

    def _latent(self, fitted: SparseParams, features: Features) -> Float[Array, "n tasks"]:
        if fitted.slopes is not None:
            return fitted.intercept + linear_latent(fitted.slopes, features)
        assert fitted.basis is not None and fitted.sample_weights is not None
        is_kept = (fitted.sample_weights != 0).any(axis=0)
        gram = jnp.where(is_kept, fitted.basis.gram(self.kernel, features), 0)
        return fitted.intercept + matmul(gram, fitted.sample_weights.T)

    def relevance_of_tasks(self, fitted: SparseParams, features: Features) -> Relevance:
        if fitted.slopes is not None:
            return Relevance.of(fitted.slopes != 0, jnp.abs(fitted.slopes), fitted.slopes)
        basis, weights = fitted.basis, fitted.sample_weights
        assert basis is not None and weights is not None
        return jax.lax.map(lambda own: kernel_relevance(self.kernel, basis, own), weights)

    def summary(self, params: LatentParams) -> Summary:
        return Summary(kept_samples=params.fitted.sample_weights)


class SPR(_SparseClassifier, name="spr"):
    """Sparse probit regression (Figueiredo 2003): the posterior mode under a Laplacian prior.

    With P(y = 1 | x) = Phi(f(x)) and f(x) = b + sum_j beta_j h_j(x), it minimises
    -sum_i weight_i log P(y_i | x_i) + penalty sum_j |beta_j| by accelerated EM. The h_j are the
    standardized genes, or the kernel with each training sample. Coefficients are slopes of f.

    Args:
        penalty: The rate of the prior; larger keeps fewer genes or samples.
        kernel: None for the genes themselves, or any kernel that `svm` takes. "linear" is
            x . z / m for m features, so that one penalty suits any number of them.
        class_weight: As for `svm`.
    """

    penalty: float = hyper(default=1.0, simpler="larger", range=POSITIVE)

    not_converged: ClassVar[Problem] = SPR_NOT_CONVERGED
    empty: ClassVar[Problem] = SPR_EMPTY

    def _solve(self, columns: Array, signs: Array, weight: Array) -> SparseFit:
        return _solve_sparse_probit(columns, signs, weight, jnp.asarray(self.penalty, weight.dtype))

    def log_odds_of_tasks(self, fitted: SparseParams, features: Features) -> Array:
        return probit_log_odds(self._latent(fitted, features))


class RVM(_SparseClassifier, name="rvm"):
    """The relevance vector machine (Tipping 2001), by the search of Tipping and Faul (2003).

    Logistic regression in which every coefficient, the intercept too, has a normal prior with a
    variance of its own. The variances maximise the evidence and most become 0, so there is no
    penalty to tune. Probabilities are those at the posterior mode.

    Args:
        kernel: None for the standardized genes themselves, or any kernel that `svm` takes.
        class_weight: As for `svm`.
    """

    not_converged: ClassVar[Problem] = RVM_NOT_CONVERGED
    empty: ClassVar[Problem] = RVM_EMPTY

    def _solve(self, columns: Array, signs: Array, weight: Array) -> SparseFit:
        return _solve_relevance(columns, signs, weight)

    def log_odds_of_tasks(self, fitted: SparseParams, features: Features) -> Array:
        return self._latent(fitted, features)
