"""Weights that were printed somewhere, and are applied as they stand."""

from typing import ClassVar, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

from jsig.core.component import static
from jsig.core.contracts import EVERY_OUTCOME, Problem, Problems, Summary
from jsig.core.covariates import CovariateEffect
from jsig.core.data import TrainingSet
from jsig.core.features import Features
from jsig.learners.linear import Linear, LinearModel
from jsig.numerics.linalg import matmul

NEVER_REFITTED = Problem(
    "imported weights are never refitted. Judge their signature with jsig.evaluate", "error"
)
# What an imported signature says of itself, until it is recalibrated.
ON_ABSENT = (
    "A feature that new samples lack is an error. With --impute (impute=True) its term is left out "
    "of the sum, and a gap takes the median of the other new samples."
)
NO_INTERCEPT = (
    "The weights came without an intercept. They rank patients, but calls, probabilities and "
    "predicted values mean nothing until the signature is recalibrated (--recalibrate)."
)


class PublishedParams(NamedTuple):
    linear: Linear
    spread: Float[Array, " p"]
    covariates: CovariateEffect | None  # its `mean` is what an unknown one counts as, or NaN
    cut_off: Float[Array, " scores"]
    problems: Problems


class Published(LinearModel, name="published"):
    """The learner of a signature from `from_weights`."""

    has_cut_off: bool = static(default=False, kw_only=True)

    outcomes: ClassVar[tuple[str, ...]] = EVERY_OUTCOME

    def takes_covariates(self) -> bool:
        return True

    def is_calibrated(self) -> bool:
        return True  # by its authors

    def has_decision_rule(self) -> bool:
        return self.has_cut_off

    def fit(self, data: TrainingSet, key: Array) -> PublishedParams:
        """An error, in the form of the parameters: loading a file asks for that form."""
        scores, given = jnp.zeros(data.outcome.n_scores), data.features.covariates
        centre = jnp.zeros(data.features.width)
        effect = None if given is None else CovariateEffect(given[0], jnp.outer(scores, given[0]))
        linear = Linear(jnp.outer(scores, centre), centre, scores)
        return PublishedParams(linear, centre, effect, scores, {NEVER_REFITTED: jnp.asarray(True)})

    def probability_scores(self, params: PublishedParams, features: Features) -> Array:
        scores, given = params.linear.scores(features), features.covariates
        if params.covariates is None or given is None:
            return scores
        filled = jnp.where(jnp.isnan(given), params.covariates.mean, given)
        return scores + matmul(filled, params.covariates.slopes.T)

    def scores(self, params: PublishedParams, features: Features) -> Array:
        return self.probability_scores(params, features) - params.cut_off

    def summary(self, params: PublishedParams) -> Summary:
        return Summary(covariate_slopes=params.covariates.slopes if params.covariates else None)
