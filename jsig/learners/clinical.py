"""The model that features have to beat: the covariates alone."""

from typing import ClassVar, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

from jsig.core.contracts import EVERY_OUTCOME, Learner, Problems, Relevance, Summary
from jsig.core.covariates import DECISIVE_COVARIATE, UNSOLVED, CovariateEffect, Terms, is_decisive
from jsig.core.data import TrainingSet
from jsig.core.features import Features


class ClinicalParams(NamedTuple):
    intercepts: Float[Array, " scores"]
    effect: CovariateEffect
    problems: Problems


class Clinical(Learner, name="clinical"):
    """Logistic, Cox or least-squares regression on the `covariates` alone, with no penalty.

    It reads no feature. The verbs fit it beside any learner that is given covariates, and their
    result has it as `clinical`.
    """

    outcomes: ClassVar[tuple[str, ...]] = EVERY_OUTCOME

    def takes_covariates(self) -> bool:
        return True

    def is_calibrated(self) -> bool:
        return True  # by maximum likelihood on a few terms

    def fit(self, data: TrainingSet, key: Array) -> ClinicalParams:
        likelihood, terms = data.outcome.likelihood(data), Terms.of(data)
        point, converged, _ = terms.fit(likelihood)
        intercepts, effect = terms.effects(data, likelihood, point)
        if effect is None:
            raise ValueError("jsig.clinical() needs covariates=.")
        problems = {UNSOLVED: ~converged, DECISIVE_COVARIATE: is_decisive(data, terms, effect)}
        return ClinicalParams(intercepts, effect, problems)

    def scores(self, params: ClinicalParams, features: Features) -> Array:
        return params.effect.on(features) + params.intercepts

    def relevance(self, params: ClinicalParams, features: Features) -> Relevance:
        nothing = jnp.zeros((len(params.intercepts), features.width), params.intercepts.dtype)
        return Relevance.of(nothing[0] > 0, nothing[0], nothing)

    def summary(self, params: ClinicalParams) -> Summary:
        return Summary(covariate_slopes=params.effect.slopes)
