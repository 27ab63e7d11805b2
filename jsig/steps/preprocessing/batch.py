"""Batch correction that is learned on the training rows and applied to one sample at a time."""

from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jsig.core.component import Range, static
from jsig.core.contracts import Problem, Problems, Relevance, Step
from jsig.core.data import TrainingSet
from jsig.core.features import Features
from jsig.core.moments import moments
from jsig.numerics.linalg import matmul, ratio

TOO_MANY_BATCHES = Problem("combat met more batches than its max_batches. Raise that", "error")
# The updates contract fast; a fixed number keeps folds in step.
_UPDATES = 12
_SMALLEST_VARIANCE = 1e-4


class BatchEffects(NamedTuple):
    """Shifts and variances are in units of each feature's spread within batches."""

    mean: Float[Array, " p"]
    spread: Float[Array, " p"]
    varies: Bool[Array, " p"]
    shift: Float[Array, "batches p"]
    variance: Float[Array, "batches p"]
    shift_variance: Float[Array, "batches p"]  # how unsure the shift is
    present: Bool[Array, " batches"]
    problems: Problems


class ComBat(Step, name="combat"):
    """Remove each batch's shift and scale from each feature (Johnson, Li and Rabinovic 2007).

    Pass `batch=` to the verbs. The effects are learned from the training rows by parametric
    empirical Bayes, as in sva's `ComBat` with no covariate: labels play no part, so where a
    batch holds mostly one class, part of the class difference is removed with it.

    A sample is then corrected on its own, as a member of the training batch under which its
    values are likeliest. So a new sample needs no batch name, and one from a new batch is
    treated like the training batch that it resembles most. The signature needs every feature.

    Args:
        max_batches: Room for this many batches.
    """

    max_batches: int = static(default=16, range=Range(2, integer=True), kw_only=True)

    uses_labels: ClassVar[bool] = False

    def fit(self, data: TrainingSet, key: Array) -> BatchEffects:
        if data.batch is None:
            raise ValueError("combat needs the batch of each sample: pass batch= (--batch).")
        # Batches are numbered by their first training row, whatever their ids.
        together = (data.batch[:, None] == data.batch) & (data.weight > 0)
        first = together.argmax(axis=1)
        is_first = (first == jnp.arange(len(first))) & (data.weight > 0)
        codes = (jnp.cumsum(is_first) - 1)[first]
        by_batch = TrainingSet(
            data.features, codes, data.weight, None, None, n_classes=self.max_batches
        )

        stats = moments(by_batch)
        varies = stats.varies & (stats.within_squares > 0)
        spread = jnp.sqrt(jnp.where(varies, stats.within_squares / stats.count.sum(), 1))
        effects = jax.vmap(_shrunken, (0, 0, 0, None))(
            stats.deviation / spread, stats.class_squares / spread**2, stats.count, varies
        )
        problems = {TOO_MANY_BATCHES: is_first.sum() > self.max_batches}
        return BatchEffects(stats.mean, spread, varies, *effects, stats.count > 0, problems)

    def transform(self, params: BatchEffects, features: Features) -> Features:
        values, usable = features.dense(), params.varies & features.mask
        standard = jnp.where(usable, (values - params.mean) / params.spread, 0)
        predictive = params.variance + params.shift_variance
        precision = jnp.where(usable, 1 / predictive, 0)
        misfit = (
            matmul(standard**2, precision.T)
            - 2 * matmul(standard, (params.shift * precision).T)
            + jnp.where(usable, params.shift**2 * precision + jnp.log(predictive), 0).sum(axis=1)
        )
        batch = jnp.where(params.present, misfit, jnp.inf).argmin(axis=1)
        corrected = (standard - params.shift[batch]) * jax.lax.rsqrt(params.variance)[batch]
        return features.masked(params.varies).with_values(corrected * params.spread + params.mean)

    def trace_back(
        self, params: BatchEffects, features: Features, relevance: Relevance
    ) -> Relevance:
        return relevance._replace(needed=features.mask & params.varies)


def _shrunken(
    shift: Array, squares: Array, count: Array, varies: Array
) -> tuple[Array, Array, Array]:
    """One batch's posterior shift, variance, and variance of the shift.

    The priors, normal and inverse gamma, have the mean and variance found across features.
    """

    def across_features(values: Array) -> tuple[Array, Array]:
        mean = ratio(jnp.where(varies, values, 0).sum(), varies.sum())
        return mean, ratio(jnp.where(varies, (values - mean) ** 2, 0).sum(), varies.sum() - 1)

    variance = ratio(squares, count - 1)
    shift_mean, shift_spread = across_features(shift)
    variance_mean, variance_spread = across_features(variance)
    shape = 2 + variance_mean**2 / jnp.maximum(variance_spread, 1e-12)
    scale = variance_mean * (shape - 1)

    def shift_given(variance: Array) -> Array:
        trust = count * shift_spread
        return (trust * shift + variance * shift_mean) / (trust + variance)

    def update(_: Array, variance: Array) -> Array:
        residual = squares + count * (shift - shift_given(variance)) ** 2
        posterior = (scale + residual / 2) / (count / 2 + shape - 1)
        # A batch of one sample says nothing of its scale.
        return jnp.where(count > 1, jnp.maximum(posterior, _SMALLEST_VARIANCE), 1)

    variance = jax.lax.fori_loop(0, _UPDATES, update, jnp.maximum(variance, _SMALLEST_VARIANCE))
    unsure = shift_spread * variance / (count * shift_spread + variance)
    return shift_given(variance), variance, unsure
