"""Filling in missing values."""

from typing import ClassVar, Literal, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jsig.core.component import static
from jsig.core.contracts import Step
from jsig.core.data import TrainingSet
from jsig.core.features import Features
from jsig.core.linalg import matmul, ratio
from jsig.core.quantiles import rough_median


class Fill(NamedTuple):
    value: Float[Array, " p"]
    observed: Bool[Array, " p"]


class Impute(Step, name="impute"):
    """Replace each missing value (NaN) by its feature's mean over the training rows.

    A feature with no training value becomes a constant, and is never selected.
    """

    method: str = static(default="mean", choices=("mean",))

    uses_labels: ClassVar[bool] = False
    missing_values: ClassVar[Literal["imputed"]] = "imputed"

    def fit(self, data: TrainingSet, key: Array) -> Fill:
        values = data.features.dense()
        seen = jnp.isfinite(values)
        anchor = rough_median(values)
        count = matmul(data.weight, seen.astype(values.dtype))
        mean = anchor + ratio(matmul(data.weight, jnp.where(seen, values - anchor, 0)), count)
        return Fill(jnp.where(count > 0, mean, 0), count > 0)

    def transform(self, params: Fill, features: Features) -> Features:
        values = features.dense()
        filled = jnp.where(jnp.isnan(values), params.value, values)
        return features.masked(params.observed).with_values(filled)
