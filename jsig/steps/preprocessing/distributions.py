"""Steps that make samples comparable: ranks, quantile normalisation and counts per million."""

from typing import ClassVar, Literal, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from jsig.core.component import POSITIVE, hyper
from jsig.core.contracts import FixedStep, Problem, Relevance, Step
from jsig.core.data import TrainingSet
from jsig.core.features import Features
from jsig.numerics.linalg import matmul, ratio

NOT_COUNTS = Problem("log_cpm needs counts, which are never negative. Are these logs?", "error")


class SampleStep(Step):
    """A step that reads the whole of a sample to transform each of its values."""

    uses_labels: ClassVar[bool] = False
    missing_values: ClassVar[Literal["passed on"]] = "passed on"

    def trace_back(self, params: object, features: Features, relevance: Relevance) -> Relevance:
        return relevance._replace(needed=features.mask)


class _Sorted(NamedTuple):
    """Each sample's values in ascending order. Missing and masked ones come last."""

    values: Float[Array, "n p"]
    columns: Int[Array, "n p"]
    seen: Int[Array, "n 1"]

    @classmethod
    def of(cls, features: Features) -> "_Sorted":
        values = features.dense()
        seen = features.mask & ~jnp.isnan(values)
        columns = jax.lax.broadcasted_iota(jnp.int32, values.shape, 1)
        ordered = jax.lax.sort((jnp.where(seen, values, jnp.inf), columns), is_stable=False)
        return cls(ordered[0], ordered[1], seen.sum(axis=1, keepdims=True))

    def ranks(self) -> Float[Array, "n p"]:
        """From 0, in the original order of the columns. Ties share the mean of their ranks."""
        place = jnp.arange(self.values.shape[1])
        differs = self.values[:, 1:] != self.values[:, :-1]
        starts = jnp.pad(differs, ((0, 0), (1, 0)), constant_values=True)
        ends = jnp.pad(differs, ((0, 0), (0, 1)), constant_values=True)
        first = jax.lax.cummax(jnp.where(starts, place, 0), axis=1)
        last = jax.lax.cummin(jnp.where(ends, place, len(place)), axis=1, reverse=True)
        ranks = ((first + last) / 2).astype(self.values.dtype)
        return jnp.put_along_axis(ranks, self.columns, ranks, axis=1, inplace=False)


def _keeping_gaps(features: Features, values: Array) -> Features:
    """Missing values stay missing, and the infinity of a failed log is not hidden."""
    given = features.dense()
    return features.with_values(jnp.where(jnp.isfinite(given), values, given))


class RankSamples(SampleStep, FixedStep, name="rank_samples"):
    """Replace each value by its rank within its sample, as a share: (rank - 1/2) / features.

    No increasing change of scale alters the result, so it suits a signature that must move
    between platforms. Ties share the mean of their ranks, and missing values are skipped.
    """

    def transform(self, params: None, features: Features) -> Features:
        ordered = _Sorted.of(features)
        return _keeping_gaps(features, ratio(ordered.ranks() + 0.5, ordered.seen))


class Reference(NamedTuple):
    quantiles: Float[Array, " p"]  # ascending, in the first `length` places
    length: Int[Array, ""]


class QuantileNormalize(SampleStep, name="quantile_normalize"):
    """Give every sample the mean distribution of the training rows (Bolstad et al. 2003).

    That reference is stored, so a new sample is normalised on its own. As in limma, ties take
    the value at their mean rank, and a sample with missing values is interpolated.
    """

    def fit(self, data: TrainingSet, key: Array) -> Reference:
        ordered, count = _Sorted.of(data.features), data.features.mask.sum()
        place = jnp.minimum(jnp.arange(data.features.width), count - 1)
        stretch = ratio((ordered.seen - 1).astype(float), count - 1)
        quantiles = jax.vmap(_at)(ordered.values, place * stretch, ordered.seen)
        weight = jnp.where(ordered.seen[:, 0] > 0, data.weight, 0)
        quantiles = jnp.where(weight[:, None] > 0, quantiles, 0)
        return Reference(matmul(ratio(weight, weight.sum()), quantiles), count)

    def transform(self, params: Reference, features: Features) -> Features:
        ordered = _Sorted.of(features)
        stretch = ratio((params.length - 1).astype(float), ordered.seen - 1)
        return _keeping_gaps(
            features, _at(params.quantiles, ordered.ranks() * stretch, params.length)
        )


def _at(values: Float[Array, " p"], position: Array, count: Array) -> Array:
    """Linear interpolation among the first `count` values."""
    last = jnp.maximum(count - 1, 0)
    below = jnp.minimum(position.astype(int), last)
    low, high = values[below], values[jnp.minimum(below + 1, last)]
    return low + (position - below) * (high - low)


class LogCPM(SampleStep, FixedStep, name="log_cpm"):
    """Log counts per million, for sequencing data, as in limma's voom (Law et al. 2014).

    log2((count + prior_count) / (total + 2 prior_count) * 1e6), where `total` is the sum of the
    sample's counts over the features that enter this step.

    Args:
        prior_count: Keeps the log of a zero count finite.
    """

    prior_count: float = hyper(default=0.5, simpler="larger", range=POSITIVE)

    def transform(self, params: None, features: Features) -> Features:
        counts = features.dense()
        total = jnp.nansum(counts, axis=1, keepdims=True) + 2 * self.prior_count
        logs = jnp.log2((counts + self.prior_count) * ratio(1e6, total))
        return features.with_values(jnp.where(counts < 0, -jnp.inf, logs))

    def rejected(self, features: Features) -> dict[Problem, Array]:
        return {NOT_COUNTS: features.dense() < 0}
