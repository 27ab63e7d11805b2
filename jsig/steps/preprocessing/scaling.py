"""Scaling of samples and of features."""

from typing import Any, ClassVar, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from jsig.core.component import static
from jsig.core.contracts import FixedStep, Relevance, Step
from jsig.core.data import TrainingSet
from jsig.core.features import Features
from jsig.core.moments import moments
from jsig.numerics.linalg import ratio, square_root
from jsig.steps.preprocessing.distributions import SampleStep


class ScaleSamples(SampleStep, FixedStep, name="scale_samples"):
    """Give each sample mean 0 and standard deviation 1 over its features.

    This removes differences in brightness between arrays. Missing values are skipped, and a
    flat sample becomes all zeros. The signature needs every feature that the step reads.

    Args:
        reference: Take the mean and standard deviation over these features alone, such as
            housekeeping genes, so that a small panel suffices. Names, or positions in an array.
        centre_only: Subtract the mean, and leave the spread. With a few reference genes on the
            log scale, this is the usual choice.
    """

    reference: tuple[Any, ...] | None = static(default=None, kw_only=True)
    centre_only: bool = static(default=False, choices=(False, True), kw_only=True)
    # Where the reference stands among the columns. The verbs look it up.
    positions: tuple[int, ...] | None = static(default=None, kw_only=True, repr=False)

    def __post_init__(self) -> None:
        if self.reference is not None:
            names = [self.reference] if isinstance(self.reference, str) else self.reference
            reference = tuple(
                dict.fromkeys(n.item() if isinstance(n, np.generic) else n for n in names)
            )
            if len(reference) < (1 if self.centre_only else 2):
                raise ValueError("A reference needs two features, or one with centre_only=True.")
            vars(self)["reference"] = reference
        super().__post_init__()

    def _read(self, features: Features) -> Bool[Array, " p"]:
        if self.reference is None:
            return features.mask
        return features.mask & np.isin(np.arange(features.width), self.positions or self.reference)

    def transform(self, params: None, features: Features) -> Features:
        values = features.dense()
        seen = self._read(features) & ~jnp.isnan(values)
        count = seen.sum(axis=1, keepdims=True, dtype=values.dtype)
        mean = ratio(jnp.where(seen, values, 0).sum(axis=1, keepdims=True), count, jnp.nan)
        if self.centre_only:
            return features.with_values(values - mean)
        squares = jnp.where(seen, (values - mean) ** 2, 0).sum(axis=1, keepdims=True)
        spread = jnp.sqrt(ratio(squares, count - 1))
        is_flat = spread <= 8 * jnp.finfo(values.dtype).eps * jnp.abs(mean)
        return features.with_values((values - mean) * jnp.where(is_flat, 0, 1 / spread))

    def trace_back(self, params: object, features: Features, relevance: Relevance) -> Relevance:
        return relevance._replace(needed=relevance.needed | self._read(features))


class Scaling(NamedTuple):
    mean: Float[Array, " p"]
    factor: Float[Array, " p"]
    varies: Array


class Standardize(Step, name="standardize"):
    """Give each feature mean 0 and standard deviation 1 on the training rows.

    The variance has divisor n, as in scikit-learn and glmnet. Constant features are dropped.
    """

    uses_labels: ClassVar[bool] = False

    def fit(self, data: TrainingSet, key: Array) -> Scaling:
        stats = moments(data)
        spread = square_root(ratio(stats.total_squares, stats.count.sum()))
        return Scaling(stats.mean, ratio(1.0, spread, 1.0), stats.varies)

    def transform(self, params: Scaling, features: Features) -> Features:
        return features.rescaled(params.mean, params.factor).masked(params.varies)

    def trace_back(self, params: Scaling, features: Features, relevance: Relevance) -> Relevance:
        return relevance.rescaled(params.factor)


class Pareto(Standardize, name="pareto"):
    """Centre each feature, and divide it by the root of its standard deviation (divisor n - 1).

    Abundant features then weigh more than after `standardize`, and less than unscaled. It matters
    only to a learner that does not scale features itself, such as `svm` or `knn`. `pls` keeps it.
    """

    def fit(self, data: TrainingSet, key: Array) -> Scaling:
        stats = moments(data)
        root = square_root(square_root(stats.variance()))
        return Scaling(stats.mean, ratio(1.0, root, 1.0), stats.varies)
