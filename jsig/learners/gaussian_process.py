"""Gaussian process classification."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jsig.combinators.reductions import named_by_task
from jsig.core.component import Range, hyper, static
from jsig.core.contracts import Problem, Problems, Relevance
from jsig.core.data import TrainingSet
from jsig.core.features import Features
from jsig.learners.kernels import Basis, Kernel, LinearKernel, PolynomialKernel, RBFKernel
from jsig.learners.latent import LatentClassifier, LatentParams, kernel_relevance
from jsig.numerics.batching import one_lane_at_a_time
from jsig.numerics.live_rows import on_live_rows
from jsig.numerics.solvers.laplace import Mode, averaged_log_odds, find_mode, maximise_evidence

GP_NOT_CONVERGED = Problem(
    "gp did not converge. Fix its kernel with learn_kernel=False and a moderate variance, or "
    "switch on 64-bit floats"
)

# Beyond these, the covariance is constant or diagonal to within the rounding of float32.
_VARIANCE, _GAMMA = Range(1e-3, 1e4), Range(1e-4, 1e3)


class GPParams(NamedTuple):
    basis: Basis
    settings: Float[Array, "tasks 2"]  # variance and gamma
    mode: Mode  # with a leading axis over the tasks
    problems: Problems


class GP(LatentClassifier, name="gp"):
    """A Gaussian process classifier by Laplace's approximation (Williams and Barber 1998).

    The log odds f are a Gaussian process on the m standardized genes, with the covariance

    - "rbf": variance exp(-gamma |x - z|^2 / m)
    - "linear": variance (1 + gamma x . z / m)
    - "polynomial": variance (1 + gamma x . z / m)^degree

    Probabilities average over the posterior of f, whose mean and standard deviation
    `predict_details` gives. The signature's `choices` hold the kernel and its log evidence.

    Args:
        variance: Of the prior on f.
        gamma: Smaller values give smoother functions.
        kernel: One of the three above.
        degree: Of the polynomial kernel.
        learn_kernel: Start from `variance` and `gamma`, and maximise the marginal likelihood.
        class_weight: As for `svm`.
    """

    variance: float = hyper(default=4.0, simpler="smaller", range=_VARIANCE)
    gamma: float = hyper(default=0.25, simpler="smaller", range=_GAMMA)
    kernel: str = static(default="rbf", choices=("rbf", "linear", "polynomial"), kw_only=True)
    degree: int = static(default=2, range=Range(1, 5, integer=True), kw_only=True)
    learn_kernel: bool = static(default=True, choices=(False, True), kw_only=True)

    def _kernel(self, gamma: Array) -> Kernel:
        if self.kernel == "rbf":
            return RBFKernel().replace(gamma=gamma)
        return PolynomialKernel(1 if self.kernel == "linear" else self.degree).replace(gamma=gamma)

    def _covariance(self, settings: Array, inner: Array, lengths: Array, count: Array) -> Array:
        """From inner products, and the sums of the two samples' squared lengths."""
        distance = jnp.maximum(lengths - 2 * inner, 0)
        return settings[0] * self._kernel(settings[1]).of_products(inner, distance, count)

    def fit_tasks(self, data: TrainingSet, signs: Array, key: Array) -> GPParams:
        basis = Basis.of(data, centred=False)
        inner = jnp.where((data.weight > 0)[:, None], basis.gram(LinearKernel(), data.features), 0)
        start = jnp.stack([self.variance, self.gamma]).astype(inner.dtype)
        solve = jax.vmap(one_lane_at_a_time(self._fit_task), (None, None, None, 0, None))
        settings, mode = solve(start, inner, basis.count, signs, data.weight)
        return GPParams(basis, settings, mode, {GP_NOT_CONVERGED: ~mode.converged})

    def _fit_task(
        self, start: Array, inner: Array, count: Array, signs: Array, weight: Array
    ) -> tuple[Array, Mode]:
        def solve(rows: Array | slice) -> tuple[Array, Mode]:
            own = inner[rows][:, rows], count, signs[rows], weight[rows]
            settings, mode = self._fit_rows(start, *own)
            return settings, mode if isinstance(rows, slice) else mode.among(rows, len(weight))

        return on_live_rows(solve, weight)

    def _fit_rows(
        self, start: Array, inner: Array, count: Array, signs: Array, weight: Array
    ) -> tuple[Array, Mode]:
        lengths = jnp.diagonal(inner) + jnp.diagonal(inner)[:, None]
        covariance = functools.partial(self._covariance, inner=inner, lengths=lengths, count=count)
        if not self.learn_kernel:
            return start, find_mode(covariance(start), signs, weight, jnp.zeros_like(weight))[0]
        limits = np.log([[_VARIANCE.low, _GAMMA.low], [_VARIANCE.high, _GAMMA.high]])
        low, high = jnp.asarray(limits, inner.dtype)
        found, mode = maximise_evidence(
            lambda logs: covariance(jnp.exp(logs)), jnp.log(start), (low, high), signs, weight
        )
        return jnp.exp(found), mode

    def _latent(self, fitted: GPParams, features: Features) -> tuple[Array, Array]:
        """The posterior mean and variance of f, for each task and row."""
        basis = fitted.basis
        inner, own = basis.gram(LinearKernel(), features), (basis.place(features) ** 2).sum(axis=1)
        lengths = own[:, None] + (basis.rows**2).sum(axis=1)

        def of_task(settings: Array, mode: Mode) -> tuple[Array, Array]:
            cross = self._covariance(settings, inner, lengths, basis.count)
            return mode.predict(cross, self._covariance(settings, own, 2 * own, basis.count))

        return jax.vmap(of_task)(fitted.settings, fitted.mode)

    def log_odds_of_tasks(self, fitted: GPParams, features: Features) -> Array:
        return jax.vmap(averaged_log_odds)(*self._latent(fitted, features)).T

    def details(self, params: LatentParams, features: Features) -> dict[str, Array]:
        mean, variance = self._latent(params.fitted, self.standardized(params, features))
        return named_by_task({"latent_mean": mean, "latent_sd": jnp.sqrt(variance)})

    def choices(self, params: LatentParams) -> dict[str, Array]:
        _, settings, mode, _ = params.fitted
        learned = {"gp.variance": settings[:, 0], "gp.gamma": settings[:, 1]}
        evidence = {"gp.log_evidence": mode.log_evidence}
        return named_by_task(learned | evidence) if self.learn_kernel else {}

    def relevance_of_tasks(self, fitted: GPParams, features: Features) -> Relevance:
        def of_task(settings: Array, dual: Array) -> Relevance:
            scaled = dual * jnp.sqrt(settings[0])
            return kernel_relevance(self._kernel(settings[1]), fitted.basis, scaled)

        return jax.vmap(of_task)(fitted.settings, fitted.mode.dual)
