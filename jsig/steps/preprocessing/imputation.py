"""Missing values: dropping the features that have many, and filling in the rest."""

from typing import ClassVar, Literal, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jsig.core.component import Range, hyper, static
from jsig.core.contracts import MaskStep, Problem, Problems, Relevance, Step
from jsig.core.data import TrainingSet
from jsig.core.features import Features
from jsig.numerics.linalg import matmul, ratio
from jsig.numerics.quantiles import rough_median, top_indices
from jsig.steps.preprocessing.detection import below_detection

FILLED_LOW = Problem(
    "gaps looked like values below detection, and were filled with the feature's training minimum; "
    "any others with its mean. --step impute-mean (jsig.impute('mean')) overrules this",
    "decision",
)
FILLED_AT_MEAN = Problem(
    "nothing showed that gaps were values below detection, so they were filled with the feature's "
    "training mean. --step impute-minimum (jsig.impute('minimum')) overrules this",
    "decision",
)
# Each further neighbour costs a pass over the matrix, and remote ones add little to the mean.
_NEAREST_SEARCHED = 100


class MissingFilter(MaskStep, name="missing_filter"):
    """Drop the features that are missing in too many training rows.

    Args:
        max_fraction: The largest share of missing values that a feature may have.
    """

    max_fraction: float = hyper(default=0.5, simpler="smaller", range=Range(0, 1))

    uses_labels: ClassVar[bool] = False
    missing_values: ClassVar[Literal["passed on"]] = "passed on"

    def fit(self, data: TrainingSet, key: Array) -> Bool[Array, " p"]:
        missing = matmul(data.weight, jnp.isnan(data.features.values).astype(data.weight.dtype))
        # The slack keeps 3 of 10 within 0.3 in float32.
        return missing <= (self.max_fraction + 1e-6) * data.weight.sum()


class Fill(NamedTuple):
    value: Float[Array, " p"]
    observed: Bool[Array, " p"]
    problems: Problems


class Impute(Step, name="impute"):
    """Replace each missing value (NaN) by its feature's mean or minimum over the training rows.

    A feature with no training value becomes a constant, and is never selected.

    Args:
        method: "minimum" where a value is missing because it was too small to measure, as in
            proteomics, or "mean". "auto" takes the minimum if dim features have more gaps than
            bright ones, and for any feature that has clearly more than most. It never does for log
            ratios, for features that a set of samples all lack, or for gaps that follow the batch.
    """

    method: str = static(default="auto", choices=("auto", "mean", "minimum"))

    uses_labels: ClassVar[bool] = False
    missing_values: ClassVar[Literal["imputed"]] = "imputed"

    def fit(self, data: TrainingSet, key: Array) -> Fill:
        values = data.features.dense()
        if self.method == "mean":
            return _mean_of_seen(values, data.weight)
        seen = jnp.isfinite(values) & (data.weight > 0)[:, None]
        lowest = jnp.where(seen, values, jnp.inf).min(axis=0)
        low = Fill(jnp.where(seen.any(axis=0), lowest, 0), seen.any(axis=0), {})
        if self.method == "minimum":
            return low
        mean = _mean_of_seen(values, data.weight).value
        is_low = below_detection(data, mean)
        decided = {FILLED_LOW: is_low.any(), FILLED_AT_MEAN: ~is_low.any()}
        return Fill(jnp.where(is_low, low.value, mean), low.observed, decided)

    def transform(self, params: Fill, features: Features) -> Features:
        values = features.dense()
        filled = jnp.where(jnp.isnan(values), params.value, values)
        return features.masked(params.observed).with_values(filled)


def _mean_of_seen(values: Float[Array, "n p"], weight: Float[Array, " n"]) -> Fill:
    seen = jnp.isfinite(values)
    anchor = rough_median(values)
    count = matmul(weight, seen.astype(values.dtype))
    mean = anchor + ratio(matmul(weight, jnp.where(seen, values - anchor, 0)), count)
    return Fill(jnp.where(count > 0, mean, 0), count > 0, {})


class Donors(NamedTuple):
    mean: Fill
    deviations: Float[Array, "n p"]  # from the mean; NaN where missing, and in rows of weight 0
    weight: Float[Array, " n"]


class ImputeKNN(Step, name="impute_knn"):
    """Replace each missing value by its mean over the `k` nearest training rows that have it.

    The distance is the mean squared difference over the features that both rows have, as in
    scikit-learn's `KNNImputer`. Only the nearest 100 rows are searched; if none has the feature,
    its training mean is used. The signature holds the training rows, and needs every feature.

    Args:
        k: The number of neighbours. A row of weight 2 counts as two.
    """

    k: int = hyper(default=10, simpler="larger", range=Range(1, _NEAREST_SEARCHED, integer=True))

    uses_labels: ClassVar[bool] = False
    missing_values: ClassVar[Literal["imputed"]] = "imputed"
    has_gradient: ClassVar[bool] = False

    def fit(self, data: TrainingSet, key: Array) -> Donors:
        values = data.features.dense()
        mean = _mean_of_seen(values, data.weight)
        gives = (data.weight > 0)[:, None] & data.features.mask
        return Donors(mean, jnp.where(gives, values - mean.value, jnp.nan), data.weight)

    def transform(self, params: Donors, features: Features) -> Features:
        features = features.masked(params.mean.observed)
        values = features.dense()
        own = jnp.where(features.mask, values - params.mean.value, jnp.nan)
        distance = _mean_squared_differences(own, params.deviations)
        searched = min(len(params.weight), _NEAREST_SEARCHED)
        nearest = jax.vmap(lambda row: top_indices(-row, searched))(distance)
        is_comparable = jnp.isfinite(jnp.take_along_axis(distance, nearest, axis=1))
        weight = jnp.where(is_comparable, params.weight[nearest], 0)
        wanted = jnp.where(jnp.isnan(values), self.k, 0).astype(values.dtype)

        def ask_next(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
            rank, total, count = state
            offered = params.deviations[nearest[:, rank]]
            taken = jnp.minimum(weight[:, rank, None], wanted - count) * ~jnp.isnan(offered)
            return rank + 1, total + jnp.where(taken > 0, taken * offered, 0), count + taken

        _, total, count = jax.lax.while_loop(
            lambda state: (state[0] < searched) & (state[2] < wanted).any(),
            ask_next,
            (jnp.zeros((), int), jnp.zeros_like(values), jnp.zeros_like(values)),
        )
        guess = params.mean.value + ratio(total, count)
        return features.with_values(jnp.where(jnp.isnan(values), guess, values))

    def trace_back(self, params: Donors, features: Features, relevance: Relevance) -> Relevance:
        return relevance._replace(needed=features.mask & params.mean.observed)


def _mean_squared_differences(left: Array, right: Array) -> Float[Array, "m n"]:
    """Over the columns that both rows have; infinite if there is none."""
    left_seen, right_seen = ((~jnp.isnan(side)).astype(left.dtype) for side in (left, right))
    left, right = (jnp.where(jnp.isnan(side), 0, side) for side in (left, right))
    squares = matmul(left**2, right_seen.T) + matmul(left_seen, right.T**2)
    return ratio(squares - 2 * matmul(left, right.T), matmul(left_seen, right_seen.T), jnp.inf)
