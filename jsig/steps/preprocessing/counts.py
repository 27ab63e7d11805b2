"""Steps that learn from read counts: which genes have enough, and how deep a library is."""

from typing import Any, ClassVar, Literal, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jsig.core.component import POSITIVE, Range, hyper
from jsig.core.contracts import MaskStep, Problem, Problems, Relevance
from jsig.core.data import TrainingSet
from jsig.core.features import Features
from jsig.numerics.linalg import matmul, ratio
from jsig.numerics.quantiles import quantile
from jsig.steps.preprocessing.distributions import SampleStep

NEGATIVE = Problem(
    "count_filter and size_factors need counts, which are never negative. Are these logs?", "error"
)
EMPTY_LIBRARY = Problem("a sample has no reads, so it has no size factor. Leave it out", "error")
NONE_KEPT = Problem(
    "count_filter kept no feature. It needs counts, so it goes before any log; if these are "
    "counts, lower min_count",
    "error",
)
NO_REFERENCE = Problem(
    "size_factors needs genes that have reads in every training sample, and there is none. "
    "Leave out nearly empty samples, or use log_cpm (--step log-cpm)",
    "error",
)


class CountFilter(MaskStep, name="count_filter"):
    """Drop the genes with few reads, as edgeR's `filterByExpr` does, but blind to the labels.

    A gene stays if enough training rows reach `min_count`, once each is scaled to the median
    library size of those rows.

    Args:
        min_count: The reads that a gene needs in a library of the median size.
        min_fraction: The share of rows that must reach it. Keep it below the share of the
            smallest class, or a gene that only this class expresses is lost.
    """

    min_count: float = hyper(default=10.0, simpler="larger", range=POSITIVE)
    min_fraction: float = hyper(default=0.1, simpler="larger", range=Range(0, 1, above_low=True))

    uses_labels: ClassVar[bool] = False
    missing_values: ClassVar[Literal["passed on"]] = "passed on"

    def fit(self, data: TrainingSet, key: Array) -> Bool[Array, " p"]:
        counts, weight = data.features.dense(), data.weight
        library = jnp.nansum(counts, axis=1)
        needed = self.min_count * ratio(library, _weighted_median(library, weight))
        # The slack keeps exact ties, such as 3 rows of 10 at 0.3, in float32.
        reaches = (counts > 0) & (counts >= (1 - 1e-6) * needed[:, None])
        share = ratio(matmul(weight, reaches.astype(counts.dtype)), weight.sum())
        return share >= (1 - 1e-6) * self.min_fraction

    def problems(self, params: Array) -> Problems:
        return {NONE_KEPT: ~params.any()}

    def rejected(self, features: Features) -> dict[Problem, Array]:
        return {NEGATIVE: features.dense() < 0}


def _weighted_median(values: Float[Array, " n"], weight: Float[Array, " n"]) -> Array:
    values, weight = jax.lax.sort((jnp.where(weight > 0, values, jnp.inf), weight))
    below, half = jnp.cumsum(weight), weight.sum() / 2
    return (values[(below >= half).argmax()] + values[(below > half).argmax()]) / 2


class TypicalSample(NamedTuple):
    mean_log: Float[Array, " p"]
    always_seen: Bool[Array, " p"]


class SizeFactors(SampleStep, name="size_factors"):
    """Divide each sample's counts by its size factor, and take logs: log2(count / factor + 1).

    The factor is DESeq2's median of ratios (Anders and Huber 2010): the median, over genes, of
    the count divided by the gene's geometric mean in the training rows. Those means are stored,
    so a new sample is normalised on its own. Only genes with reads in every training row, and in
    the sample itself, take part. Unlike `log_cpm`, it is not swayed by a few abundant genes.

    Args:
        prior_count: Added before the log, to keep that of a zero count finite.
    """

    prior_count: float = hyper(default=1.0, simpler="larger", range=POSITIVE)

    def fit(self, data: TrainingSet, key: Array) -> TypicalSample:
        logs, seen = _logs(data.features)
        unseen = matmul(data.weight, (~seen).astype(logs.dtype))
        return TypicalSample(matmul(ratio(data.weight, data.weight.sum()), logs), unseen == 0)

    def transform(self, params: TypicalSample, features: Features) -> Features:
        counts, (logs, seen) = features.dense(), _logs(features)
        shared = seen & params.always_seen
        log_factor = jax.vmap(quantile, (0, 0, None))(logs - params.mean_log, shared, 0.5)
        scaled = jnp.log2(counts * jnp.exp(-log_factor)[:, None] + self.prior_count)
        # Infinity, unlike NaN, is not imputed by a later step, and so ends in an error.
        failed = (counts < 0) | ~shared.any(axis=1, keepdims=True)
        return features.with_values(jnp.where(failed, -jnp.inf, scaled))

    def trace_back(self, params: Any, features: Features, relevance: Relevance) -> Relevance:
        return relevance._replace(needed=relevance.needed | params.always_seen)

    def problems(self, params: TypicalSample) -> Problems:
        return {NO_REFERENCE: ~params.always_seen.any()}

    def rejected(self, features: Features) -> dict[Problem, Array]:
        counts = features.dense()
        is_empty = (counts == 0).all(axis=1, keepdims=True)
        return {NEGATIVE: counts < 0, EMPTY_LIBRARY: is_empty & features.mask}


def _logs(features: Features) -> tuple[Float[Array, "n p"], Bool[Array, "n p"]]:
    """The logs of the counts above 0, and where those are."""
    counts = features.dense()
    return jnp.log(jnp.where(counts > 0, counts, 1)), counts > 0
