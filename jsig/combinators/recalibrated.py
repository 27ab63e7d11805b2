"""A fitted learner's scores, with a slope and intercepts from another cohort."""

from typing import Any, ClassVar, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

from jsig.core.component import nested
from jsig.core.contracts import EVERY_OUTCOME, Learner, Relevance, Summary, require_learner
from jsig.core.data import TrainingSet
from jsig.core.features import Features
from jsig.core.wrappers import Wrapper


class RecalibratedParams(NamedTuple):
    fitted: Any
    slope: Float[Array, ""]
    offsets: Float[Array, " scores"]


class Recalibrated(Wrapper, name="recalibrated"):
    """The learner of a signature from `recalibrate`. Fitted anew, it is the learner inside."""

    learner: Learner = nested(require_learner)

    outcomes: ClassVar[tuple[str, ...]] = EVERY_OUTCOME

    def fit(self, data: TrainingSet, key: Array) -> RecalibratedParams:
        offsets = jnp.zeros(data.outcome.n_scores)
        return RecalibratedParams(self.learner.fit(data, key), jnp.ones(()), offsets)

    def is_calibrated(self) -> bool:
        return True

    def probability_scores(self, params: RecalibratedParams, features: Features) -> Array:
        plain = self.learner.probability_scores(params.fitted, features)
        return params.slope * plain + params.offsets

    def scores(self, params: RecalibratedParams, features: Features) -> Array:
        if not self.has_decision_rule():
            return self.probability_scores(params, features)
        # A cut-off was chosen for its calls, which therefore stay.
        return params.slope * self.learner.scores(params.fitted, features)

    def relevance(self, params: RecalibratedParams, features: Features) -> Relevance:
        return super().relevance(params, features).rescaled(params.slope)

    def summary(self, params: RecalibratedParams) -> Summary:
        found = super().summary(params)
        slopes = found.covariate_slopes
        return found._replace(covariate_slopes=None if slopes is None else slopes * params.slope)
